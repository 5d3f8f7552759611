"""Turns a failing case into a short script."""

import re
import textwrap
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from fuzz.case import Case
from fuzz.oracle import TABLE, MismatchError, Oracle
from fuzz.table import COLLATIONS
from harness.session import Rows

# Each costs a kernel.
MAX_CASES_TRIED = 60
MAX_ROW_SETS_TRIED = 300


def shrink(oracle: Oracle, case: Case, mismatch: MismatchError) -> str:
    again = _mismatch_of(oracle, _smallest_case(oracle, case))
    if again is None:
        return f"-- This failed once, but not again.\n{query_and_outcomes(mismatch)}"
    return _script(oracle, _with_fewest_rows(oracle, again))


def _mismatch_of(oracle: Oracle, case: Case) -> MismatchError | None:
    try:
        case.check(oracle)
    except MismatchError as mismatch:
        return mismatch
    return None


def _smallest_case(oracle: Oracle, case: Case) -> Case:
    candidates = case.simpler()
    for _ in range(MAX_CASES_TRIED):
        candidate = next(candidates, None)
        if candidate is None:
            break
        if _mismatch_of(oracle, candidate):
            case, candidates = candidate, candidate.simpler()
    return case


def _with_fewest_rows(oracle: Oracle, mismatch: MismatchError) -> MismatchError:
    """Drops ever shorter runs of rows, and leaves the rest in the table."""

    def retry(ids: Sequence[str]) -> MismatchError | None:
        oracle.create_table(f"SELECT * FROM failing WHERE id = ANY ('{{{','.join(ids)}}}')")
        try:
            oracle.compare(mismatch.query)
        except MismatchError as again:
            return again
        return None

    oracle.stock.execute(f"DROP TABLE IF EXISTS failing; ALTER TABLE {TABLE} RENAME TO failing")
    ids = [id for [id] in oracle.stock.execute("SELECT id FROM failing")]
    start, length = 0, (len(ids) + 1) // 2
    for _ in range(MAX_ROW_SETS_TRIED):
        rest = ids[:start] + ids[start + length :]
        if rest and retry(rest):
            ids = rest
        else:
            start += length
        if start >= len(ids):
            if length == 1:
                break
            start, length = 0, (length + 1) // 2
    return retry(ids) or mismatch


def _script(oracle: Oracle, mismatch: MismatchError) -> str:
    words = set(re.findall(r"\w+", mismatch.query))
    declared = oracle.stock.execute(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
        f"WHERE attrelid = '{TABLE}'::regclass AND attnum > 0 ORDER BY attnum"
    )
    columns = {name: type for name, type in declared if name in words}
    literals = ", ".join(f"quote_nullable({name})" for name in columns)
    rows = oracle.stock.execute(f"SELECT concat_ws(', ', {literals}) FROM {TABLE}")
    lines = [
        *(
            f"CREATE COLLATION {name} ({rest});"
            for name, rest in COLLATIONS.items()
            if name in words
        ),
        f"SET timezone = '{oracle.stock.value('SHOW timezone')}';",
        f"CREATE TABLE {TABLE} ({', '.join(map(' '.join, columns.items()))});",
        f"INSERT INTO {TABLE} VALUES " + ",\n  ".join(f"({row})" for [row] in rows) + ";",
        query_and_outcomes(mismatch),
    ]
    return "\n".join(lines)


def query_and_outcomes(mismatch: MismatchError) -> str:
    """Rows are shown from the first that differs."""

    def show(outcome: Rows | str) -> str:
        text = outcome if isinstance(outcome, str) else "; ".join(map(", ".join, outcome))
        return textwrap.shorten(text.replace(",", ", "), 300)

    stock, offloaded = mismatch.stock, mismatch.offloaded
    if isinstance(stock, list) and isinstance(offloaded, list):
        same = sum(
            1 for _ in takewhile(lambda pair: eq(*pair), zip(stock, offloaded, strict=False))
        )
        stock, offloaded = stock[same:], offloaded[same:]
    outcomes = f"-- stock:     {show(stock)}\n-- offloaded: {show(offloaded)}"
    return f"{mismatch.query};\n{outcomes}"
