"""The worker that makes columns resident for a query whose single runs would not pay for that."""

import contextlib
import os
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from harness.cluster import Settings
from harness.history import AUTO, SLOW_MATCH
from harness.plans import is_offloaded
from harness.residency import SEGMENT_PAGES, CacheScenario, install_routines

# Twelve to a page.
ROWS = 12 * 12 * SEGMENT_PAGES
# PostgreSQL reads a few pages through the index, and spends its time on the expression.
TABLE = f"""
    CREATE TABLE labels (id int, label text) WITH (fillfactor = 10);
    INSERT INTO labels SELECT g, md5(g::text) FROM generate_series(1, {ROWS}) g;
    CREATE INDEX ON labels (id);
    VACUUM FREEZE ANALYZE labels, labels"""
QUERY = f"SELECT count(*) FROM labels WHERE id < 1500 AND {SLOW_MATCH}"
WORKER_LOCKS = """
    SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE backend_type = 'pg_offload fill' AND relation = 'labels'::regclass"""
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_offload fill'"
WAITERS = "SELECT count(*) FROM pg_locks WHERE NOT granted"


class BackgroundFill(CacheScenario):
    settings: ClassVar[Settings] = {"max_parallel_workers_per_gather": 0}

    def setUp(self) -> None:
        self.admin = self.connect()
        self.admin.execute("DROP DATABASE IF EXISTS shop WITH (FORCE); CREATE DATABASE shop")
        install_routines(self.cluster, "shop")
        self.stock = self.connect(database="shop")
        self.stock.execute(TABLE)
        self.auto = self.connect(database="shop")
        self.auto.execute("SET pg_offload.enabled = on")
        self.auto.execute("".join(f"SET {name} = {value};" for name, value in AUTO.items()))
        self.server = int(self.admin.value("SELECT pid FROM offload.status()"))

    def resident_rows(self) -> int:
        return int(self.stock.value("SELECT coalesce(min(rows), 0) FROM offload.cache"))

    @contextlib.contextmanager
    def worker_at_the_gate(self) -> Iterator[None]:
        """A new process waits for this catalog, which the old ones no longer read."""
        self.admin.execute("BEGIN; LOCK pg_db_role_setting")

        def has_started() -> bool:
            self.auto.execute(QUERY)
            if self.resident_rows() > 0:
                # Stock was so slow once that a run seemed to pay for the columns.
                self.stock.execute("SELECT offload.evict('labels'), offload.reset_queries()")
            return self.stock.value(WAITERS) == "1"

        try:
            self.wait_until(has_started, "the worker has been started")
            yield
        finally:
            self.admin.execute("COMMIT")

    @contextlib.contextmanager
    def worker_held_up(self) -> Iterator[None]:
        """It has locked the table, and waits for the compute server."""
        try:
            with self.worker_at_the_gate():
                os.kill(self.server, signal.SIGSTOP)
            self.wait_until(lambda: self.stock.value(WORKER_LOCKS) == "1", "it has the table")
            yield
        finally:
            os.kill(self.server, signal.SIGCONT)

    def test_it_fills_the_columns_and_the_query_moves(self) -> None:
        with self.worker_at_the_gate():
            self.assertEqual(self.resident_rows(), 0)
        self.wait_until(lambda: self.resident_rows() == ROWS, "the columns are resident")
        answer = self.stock.execute(QUERY)

        def has_moved() -> bool:
            self.assertEqual(self.auto.execute(QUERY), answer)
            return is_offloaded(self.auto, QUERY)

        self.wait_until(has_moved, "the query is offloaded")

    def test_it_gives_way_to_drop_table(self) -> None:
        with ThreadPoolExecutor(1) as pool, self.worker_held_up():
            drop = pool.submit(self.auto.execute, "BEGIN; DROP TABLE labels; ROLLBACK")
            self.wait_until(lambda: self.stock.value(WAITERS) == "1", "DROP TABLE waits")
        drop.result()
        self.wait_until(lambda: self.stock.value(WORKERS) == "0", "the worker has ended")
        self.assertLess(self.resident_rows(), ROWS / 2)

    def test_it_gives_way_to_drop_database(self) -> None:
        locked = "SELECT count(*) FROM pg_locks WHERE locktype = 'object' AND mode ~ 'AccessExcl'"
        watcher = self.connect()
        with ThreadPoolExecutor(1) as pool, self.worker_held_up():
            self.auto.close()
            self.stock.close()
            drop = pool.submit(self.admin.execute, "DROP DATABASE shop")
            self.wait_until(lambda: watcher.value(locked) == "1", "DROP DATABASE waits")
        drop.result()
