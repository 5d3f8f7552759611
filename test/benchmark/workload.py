"""The tables and queries in workload/, and loading them."""

import fnmatch
import re
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness.cluster import Cluster, Settings
from harness.session import Session

FOLDER = Path(__file__).parent / "workload"
SCHEMA = (FOLDER / "schema.sql").read_text(encoding="utf-8")
INSERTS = {
    match[1]: match[0]
    for match in re.finditer(
        r"^INSERT INTO (\w+).*?;$",
        (FOLDER / "load.sql").read_text(encoding="utf-8"),
        re.MULTILINE | re.DOTALL,
    )
}
QUERIES: dict[str, str] = dict(
    re.findall(
        r"^-- (\w+)\n(.*);$", (FOLDER / "queries.sql").read_text(encoding="utf-8"), re.MULTILINE
    )
)

STOCK: Settings = {"pg_offload.enabled": "off"}
ROWS_IN_A_SLICE = 500_000


def select_queries(patterns: Sequence[str]) -> dict[str, str]:
    for pattern in patterns:
        if not fnmatch.filter(QUERIES, pattern):
            sys.exit(f"no query matches {pattern}; there are: {' '.join(QUERIES)}")
    return {
        name: query
        for name, query in QUERIES.items()
        if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
    }


def tables_of(queries: Iterable[str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(queries)))
    return [table for table in INSERTS if table in words]


def evict(session: Session, query: str) -> None:
    for table in tables_of([query]):
        session.execute(f"SELECT offload.evict('{table}')")


def load(cluster: Cluster, tables: Sequence[str], rows: int, cores: int) -> None:
    """Fills those tables that a kept cluster does not already hold at this size."""
    with cluster.connect(settings=STOCK) as session:
        if session.value("SELECT to_regclass('points') IS NULL") == "t":
            session.execute(f"BEGIN; {SCHEMA} COMMIT")
        # A table's comment is set last, so an interrupted load is done again.
        label = f"{rows} rows"
        missing = [
            table
            for table in tables
            if session.value(f"SELECT obj_description('{table}'::regclass)") != label
        ]
        if not missing:
            return
        for table in missing:
            session.execute(f"COMMENT ON TABLE {table} IS NULL; TRUNCATE {table}")

        slices = max(cores, rows // ROWS_IN_A_SLICE)
        # Tables take turns, since writers to one table queue to extend it.
        inserts = [
            f"\\set rows {rows}\n\\set slices {slices}\n\\set slice {number}\n{INSERTS[table]}"
            for number in range(slices)
            for table in missing
        ]
        run_side_by_side(cluster, f"loading {', '.join(missing)}", inserts, cores)
        vacuums = [f"VACUUM ANALYZE {t}; COMMENT ON TABLE {t} IS '{label}'" for t in missing]
        run_side_by_side(cluster, "vacuuming", vacuums, cores)
        session.execute("CHECKPOINT")


def mark_as_changed(cluster: Cluster, tables: Sequence[str]) -> None:
    """Has a kept cluster load these tables again when they are next needed."""
    for table in tables:
        cluster.execute(f"COMMENT ON TABLE {table} IS NULL")


def page_ranges(cluster: Cluster, table: str, parts: int) -> list[range]:
    [[size]] = cluster.execute(
        f"SELECT pg_relation_size('{table}') / current_setting('block_size')::int"
    )
    return split(range(int(size)), parts)


def split(pages: range, parts: int) -> list[range]:
    bounds = [pages.start + len(pages) * part // parts for part in range(parts + 1)]
    return [part for part in map(range, bounds, bounds[1:]) if part]


def prewarm(cluster: Cluster, tables: Sequence[str], cores: int) -> None:
    cluster.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
    reads = [
        f"SELECT pg_prewarm('{table}', first_block => {pages[0]}, last_block => {pages[-1]})"
        for table in tables
        for pages in page_ranges(cluster, table, cores)
    ]
    run_side_by_side(cluster, "reading into memory", reads, cores)


def run_side_by_side(cluster: Cluster, activity: str, scripts: Sequence[str], cores: int) -> None:
    """Shows progress on stderr: in place on a terminal, else a line for each quarter."""

    def run(script: str) -> None:
        with cluster.connect(settings=STOCK) as session:
            session.execute(script)

    started, total = time.monotonic(), len(scripts)
    pool = ThreadPoolExecutor(cores)
    try:
        for done, future in enumerate(as_completed(pool.submit(run, s) for s in scripts), 1):
            future.result()
            progress = f"{activity}: {done / total:.0%}, {time.monotonic() - started:.0f} s"
            if sys.stderr.isatty():
                print(f"\r{progress}", end="\n" if done == total else "", file=sys.stderr)
            elif 4 * done // total > 4 * (done - 1) // total:
                print(progress, file=sys.stderr)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
