"""docs/functions.md must be what the view offload.functions says."""

import itertools
from pathlib import Path

from suites.context import Context, Outcome, difference

REGENERATE = "test/run function-list --update-expected"

INTRODUCTION = f"""\
# Functions and operators

Devices evaluate these. [Supported SQL](supported-sql.md) gives the conditions that apply, and the
forms that are not functions, such as `CASE` and `IN`. A call with no column in it needs no entry
here, since PostgreSQL computes it before the scan.

This page is generated from the view `offload.functions` by
`{REGENERATE}`.
"""

# One row for each operator symbol or function name, and one for a family's casts.
ROWS = r"""
SELECT family, name, string_agg(DISTINCT signature COLLATE "C", '; ' ORDER BY signature COLLATE "C")
FROM offload.functions f
JOIN pg_proc p ON p.oid = f.function
LEFT JOIN pg_operator o ON o.oid = f.operator,
LATERAL (SELECT EXISTS (SELECT FROM pg_cast WHERE castfunc = p.oid)) c (is_cast),
LATERAL (SELECT
    CASE WHEN o.oid IS NOT NULL THEN 1 WHEN is_cast THEN 3 ELSE 2 END,
    CASE WHEN o.oid IS NOT NULL THEN format('`%s`', replace(o.oprname, '|', '\|'))
         WHEN is_cast THEN 'casts' ELSE format('`%s()`', p.proname) END,
    CASE WHEN is_cast THEN format('%s to %s', p.proargtypes[0]::regtype, p.prorettype::regtype)
         ELSE oidvectortypes(p.proargtypes) END) d (kind, name, signature)
GROUP BY family, kind, name
ORDER BY family COLLATE "C", kind, name COLLATE "C"
"""

SHORT_TYPE_NAMES = {
    "timestamp with time zone": "timestamptz",
    "timestamp without time zone": "timestamp",
    "time without time zone": "time",
    "double precision": "float8",
}


def render(rows: list[list[str]]) -> str:
    page = INTRODUCTION
    for family, members in itertools.groupby(rows, key=lambda row: row[0]):
        page += f"\n## {family}\n\n| Name | Argument types |\n|---|---|\n"
        page += "".join(f"| {name} | {signatures} |\n" for _, name, signatures in members)
    for long, short in SHORT_TYPE_NAMES.items():
        page = page.replace(long, short)
    return page


def run(path: Path, context: Context) -> Outcome:
    with context.database() as database:
        current = render(context.cluster.execute(ROWS, database))
    changes = difference(path.read_text(encoding="utf-8"), current, (path.name, "current"))
    if not changes:
        return Outcome(passed=1)
    if context.update_expected:
        path.write_text(current, encoding="utf-8")
        return Outcome(passed=1, remark=f"{path.name} rewritten")
    return Outcome(failures=[f"{changes}\n{path.name} is out of date. Run: {REGENERATE}"])
