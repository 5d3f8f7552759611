"""The worker that makes columns resident for a query whose single runs would not pay for that."""

from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from harness.cluster import Settings
from harness.history import AUTO, SLOW_MATCH
from harness.plans import is_offloaded
from harness.residency import SEGMENT_PAGES, CacheScenario, install_routines

# Eleven to a page.
ROWS = 11 * 13 * SEGMENT_PAGES
# PostgreSQL reads a few pages through the index, and spends its time on the expression.
TABLE = f"""
    CREATE TABLE labels (id int, label text DEFAULT '') WITH (fillfactor = 10);
    INSERT INTO labels SELECT g, md5(g::text) FROM generate_series(1, {ROWS}) g;
    CREATE INDEX ON labels (id);
    VACUUM FREEZE ANALYZE labels, labels"""
QUERY = f"SELECT count(*) FROM labels WHERE id < 1500 AND {SLOW_MATCH}"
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
        self.gate = self.connect(database="shop")
        self.hold_up_the_worker()

    def resident_rows(self) -> int:
        return int(self.stock.value("SELECT coalesce(min(rows), 0) FROM offload.cache"))

    def hold_up_the_worker(self) -> None:
        """It locks the table, and then reads its defaults, which the other sessions know by now."""
        self.auto.execute(QUERY)
        self.resident_rows()
        self.gate.execute("BEGIN; LOCK pg_attrdef")

        def has_started() -> bool:
            self.auto.execute(QUERY)
            if self.resident_rows() > 0:
                # Stock was so slow once that a run seemed to pay for the columns.
                self.stock.execute("SELECT offload.evict('labels'), offload.reset_queries()")
                return False
            return self.admin.value(WAITERS) == "1"

        self.wait_until(has_started, "the worker has locked the table")
        # This is all the time that it has for one transaction.
        self.admin.execute("SELECT pg_sleep(0.1)")

    def assert_gave_way(self) -> None:
        self.wait_until(lambda: self.admin.value(WORKERS) == "0", "the worker has ended")
        self.assertLess(self.resident_rows(), ROWS)

    def test_it_fills_the_columns_and_the_query_moves(self) -> None:
        self.gate.execute("COMMIT")
        self.wait_until(lambda: self.resident_rows() == ROWS, "the columns are resident")
        answer = self.stock.execute(QUERY)

        def has_moved() -> bool:
            self.assertEqual(self.auto.execute(QUERY), answer)
            return is_offloaded(self.auto, QUERY)

        self.wait_until(has_moved, "the query is offloaded")

    def test_it_fills_a_harmless_host_column(self) -> None:
        self.gate.execute("COMMIT")
        query = f"{QUERY} AND md5(label) < 'c'"
        filled = "SELECT coalesce(max(rows), 0) FROM offload.cache WHERE column_name = 'label'"

        def is_filled() -> bool:
            self.assertEqual(self.auto.execute(query), self.stock.execute(query))
            return int(self.stock.value(filled)) == ROWS

        self.wait_until(is_filled, "the host column is resident")

    def test_it_gives_way_to_drop_table(self) -> None:
        with ThreadPoolExecutor(1) as pool, self.gate:
            drop = pool.submit(self.auto.execute, "BEGIN; DROP TABLE labels")
            self.wait_until(lambda: self.admin.value(WAITERS) == "2", "DROP TABLE waits")
        drop.result()
        self.assert_gave_way()

    def test_it_gives_way_to_drop_database(self) -> None:
        locked = "SELECT count(*) FROM pg_locks WHERE locktype = 'object' AND mode ~ 'AccessExcl'"
        dropper = self.connect()
        with ThreadPoolExecutor(1) as pool:
            # The other sessions keep the database in being, so that its cache can be looked at.
            drop = pool.submit(dropper.execute, "DROP DATABASE shop")
            self.wait_until(lambda: self.admin.value(locked) == "1", "DROP DATABASE waits")
            self.gate.execute("COMMIT")
            self.assert_gave_way()
            for session in (self.gate, self.auto, self.stock):
                session.close()
        drop.result()
