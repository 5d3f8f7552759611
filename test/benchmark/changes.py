"""Changes to a suite's tables. Rows are picked by ctid, so nothing scans a table."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from benchmark import parallel, postgres
from benchmark.datasets.dataset import Site

WRITES_A_SECOND = 1000
WRITES_A_TRANSACTION = 10
BY_CTID = "SET enable_seqscan = off; SET jit = off;"


@dataclass(frozen=True)
class Table:
    name: str
    first_column: str
    pages: int
    rows: int

    @staticmethod
    def describe(site: Site, name: str) -> "Table":
        [[column, pages, rows]] = site.cluster.execute(
            "SELECT attname, relpages, reltuples::bigint FROM pg_class c JOIN pg_attribute "
            f"ON attrelid = c.oid AND attnum = 1 WHERE c.oid = '{name}'::regclass",
            site.database,
        )
        return Table(name, column, int(pages), int(rows))

    def update_at_random(self, count: int, pages: range) -> str:
        """The values stay, but to the heap and the cache it is an update like any other."""
        place = (
            f"format('(%s,%s)', {pages.start} + floor(random() * {len(pages)}),"
            f" 1 + floor(random() * {self.rows // self.pages}))::tid"
        )
        return (
            f"UPDATE {self.name} SET {self.first_column} = {self.first_column} "
            f"WHERE ctid = ANY (ARRAY(SELECT {place} FROM generate_series(1, {count})))"
        )


def _run(site: Site, what: str, statements: Sequence[str]) -> None:
    parallel.run_side_by_side(site.cluster, what, statements, site.cores, site.database)


def update(site: Site, tables: Sequence[Table], share: float) -> None:
    updates = [
        BY_CTID + table.update_at_random(round(share * table.rows * len(part) / table.pages), part)
        for table in tables
        for part in parallel.split(range(table.pages), site.cores)
    ]
    _run(site, "updating", updates)


def unvacuum(site: Site, tables: Sequence[Table]) -> None:
    """Leaves every page full and not all-visible, as inserts would, without growing the table."""
    deletes = [
        f"{BY_CTID} BEGIN; DELETE FROM {table.name} WHERE ctid = ANY (ARRAY("
        f"SELECT format('(%s,1)', page)::tid FROM generate_series({pages[0]}, {pages[-1]}) page));"
        "ROLLBACK"
        for table in tables
        for pages in parallel.split(range(table.pages), site.cores)
    ]
    _run(site, "clearing the visibility map", deletes)


@dataclass
class Writer:
    rows: int = 0


@contextlib.contextmanager
def writing(site: Site, tables: Sequence[Table]) -> Iterator[Writer]:
    """Every row is as likely as any other to be updated."""
    random, writer, done = Random(0), Writer(), threading.Event()

    def write() -> None:
        with site.cluster.connect(site.database, postgres.STOCK) as session:
            session.execute(BY_CTID)
            started = time.monotonic()
            while not done.wait(started + writer.rows / WRITES_A_SECOND - time.monotonic()):
                [table] = random.choices(tables, [table.rows for table in tables])
                statement = table.update_at_random(WRITES_A_TRANSACTION, range(table.pages))
                writer.rows += len(session.execute(f"{statement} RETURNING 1"))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(write)
        try:
            yield writer
        finally:
            done.set()
    running.result()
