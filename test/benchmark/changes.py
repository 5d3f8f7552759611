"""Changes to the workload's tables. Rows are picked by ctid, so nothing scans a table."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from benchmark import parallel, postgres
from harness.cluster import Cluster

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
    def describe(cluster: Cluster, name: str) -> "Table":
        [[column, pages, rows]] = cluster.execute(
            "SELECT attname, relpages, reltuples::bigint FROM pg_class c JOIN pg_attribute "
            f"ON attrelid = c.oid AND attnum = 1 WHERE c.oid = '{name}'::regclass"
        )
        return Table(name, column, int(pages), int(rows))

    def update_at_random(self, count: int, pages: range) -> str:
        """The values stay, but to the heap and the cache it is an update like any other."""
        place = (
            f"format('(%s,%s)', {pages.start} + floor(random() * {len(pages)}),"
            f" 1 + floor(random() * {self.rows // self.pages}))::tid"
        )
        return (
            f"{BY_CTID} UPDATE {self.name} SET {self.first_column} = {self.first_column} "
            f"WHERE ctid = ANY (ARRAY(SELECT {place} FROM generate_series(1, {count})))"
        )


def update(cluster: Cluster, tables: Sequence[Table], share: float, cores: int) -> None:
    updates = [
        table.update_at_random(round(share * table.rows * len(pages) / table.pages), pages)
        for table in tables
        for pages in parallel.split(range(table.pages), cores)
    ]
    parallel.run_side_by_side(cluster, "updating", updates, cores)


def unvacuum_tail(cluster: Cluster, tables: Sequence[Table], share: float, cores: int) -> None:
    """Leaves the last pages full and not all-visible, as inserts would, until the next VACUUM."""
    deletes = [
        f"{BY_CTID} BEGIN; DELETE FROM {table.name} WHERE ctid = ANY (ARRAY("
        f"SELECT format('(%s,1)', page)::tid FROM generate_series({pages[0]}, {pages[-1]}) page));"
        "ROLLBACK"
        for table in tables
        for pages in parallel.split(range(int((1 - share) * table.pages), table.pages), cores)
    ]
    parallel.run_side_by_side(cluster, "unvacuuming the tail", deletes, cores)


def vacuum(cluster: Cluster, tables: Sequence[Table], cores: int) -> None:
    parallel.run_side_by_side(cluster, "vacuuming", [f"VACUUM {t.name}" for t in tables], cores)


@contextlib.contextmanager
def writing(cluster: Cluster, tables: Sequence[Table], with_vacuum: bool) -> Iterator[None]:
    random = Random(0)
    done = threading.Event()

    def write() -> str:
        table = random.choice(tables)
        return table.update_at_random(WRITES_A_TRANSACTION, range(table.pages))

    def repeat(statement: Callable[[], str], pause: float) -> None:
        with cluster.connect(settings=postgres.STOCK) as session:
            while not done.is_set():
                session.execute(statement())
                done.wait(pause)

    with ThreadPoolExecutor(3) as pool:
        pause = 2 * WRITES_A_TRANSACTION / WRITES_A_SECOND
        running = [pool.submit(repeat, write, pause) for _ in range(2)]
        if with_vacuum:
            names = ", ".join(table.name for table in tables)
            running.append(pool.submit(repeat, lambda: f"VACUUM (TRUNCATE false) {names}", 1))
        try:
            yield
        finally:
            done.set()
    for future in running:
        future.result()
