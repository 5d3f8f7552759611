"""The tables and queries in workload/, and loading them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmark.parallel import run_side_by_side
from benchmark.postgres import STOCK
from benchmark.queries import named_queries, tables_named
from harness.cluster import Cluster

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
QUERIES = named_queries(FOLDER / "queries.sql")

ROWS_AT_SCALE_1 = 6_000_000
# Heap bytes of all tables for each of --rows, with some to spare.
BYTES_PER_ROW = 400
ROWS_IN_A_SLICE = 500_000


def tables_of(queries: Iterable[str]) -> list[str]:
    return tables_named(queries, INSERTS)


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
