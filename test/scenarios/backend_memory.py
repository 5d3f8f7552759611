"""A backend's memory grows neither with the table that it scans nor with a plan's relations."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import Settings
from harness.processes import private_bytes, resident_bytes
from harness.residency import STOCK
from harness.scenario import Scenario
from harness.session import Session

SMALL_ROWS = 2_000_000
LARGE_ROWS = 6_000_000

GROUPS = 2_000_000
MEGABYTE = 1 << 20
HASH_BYTES = 2 * MEGABYTE
LITTLE_MEMORY: Settings = {
    "work_mem": "1MB",
    "hash_mem_multiplier": 2,
    "max_parallel_workers_per_gather": 0,
}
# For a segment's columns and the server's replies. It is less than a word for each group.
CONSTANT_BYTES = 12 * MEGABYTE


class BackendMemory(Scenario):
    def bytes_at_end_of_scan(self, session: Session, table: str, rows: int) -> int:
        """Measured with the scan still open, and every row a match."""
        query = f"SELECT id FROM {table} WHERE id > 0"
        self.assert_offloaded(session, query)
        session.execute(f"BEGIN; DECLARE scan NO SCROLL CURSOR FOR {query}; MOVE {rows - 1} scan")
        self.assertEqual(session.value("FETCH scan"), str(rows))
        size = resident_bytes(int(session.value("SELECT pg_backend_pid()")))
        session.execute("COMMIT")
        return size

    def test_a_table_three_times_the_size_takes_no_more(self) -> None:
        # Shared buffers count as resident too, once touched.
        cluster = self.start_cluster({"shared_buffers": "2MB", "pg_offload.cache": "off"})
        for table, rows in (("small", SMALL_ROWS), ("large", LARGE_ROWS)):
            cluster.execute(
                f"CREATE UNLOGGED TABLE {table} AS SELECT generate_series(1::int8, {rows}) AS id"
            )
        session = self.connect_forced(cluster)

        small = self.bytes_at_end_of_scan(session, "small", SMALL_ROWS)
        large = self.bytes_at_end_of_scan(session, "large", LARGE_ROWS)
        # Keeping even a row's offset on its page would take two bytes.
        self.assertLess(large - small, 2 * (LARGE_ROWS - SMALL_ROWS))

    def growth_during(self, session: Session, sql: str) -> int:
        backend = int(session.value("SELECT pg_backend_pid()"))
        before = most = private_bytes(backend)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(session.execute, sql)
            while not running.done():
                most = max(most, private_bytes(backend))
                time.sleep(0.002)
            running.result()
        return max(most, private_bytes(backend)) - before

    def test_many_groups_stay_within_work_mem(self) -> None:
        cluster = self.start_cluster(LITTLE_MEMORY)
        # It is not analysed, so PostgreSQL expects 200 groups.
        cluster.execute(
            "CREATE UNLOGGED TABLE uniq AS SELECT g AS id, g % 1000 AS n "
            f"FROM generate_series(1, {GROUPS}) g"
        )
        groups = "SELECT id, sum(n) AS total FROM uniq GROUP BY id"
        summary = f"SELECT count(*), max(total) FROM ({groups}) groups"
        for query, rows in ((summary, 1), (groups, GROUPS)):
            with self.subTest(query):
                session = self.connect_forced(cluster)
                growth = self.growth_during(session, f"EXPLAIN ANALYZE {query}")
                self.assertLess(growth, HASH_BYTES + CONSTANT_BYTES)
                plan = self.assert_runs_on_device(session, query, "OffloadAgg")
                self.assertRegex(plan.splitlines()[0], rf"OffloadAgg.*actual.* rows={rows}\b")
        self.assertEqual(session.execute(summary), [[str(GROUPS), "999"]])

    def test_open_cursors_keep_nothing_on_the_server(self) -> None:
        cluster = self.start_cluster({**LITTLE_MEMORY, "pg_offload.cache": "off"})
        rows, cursors = 500_000, 6
        cluster.execute(f"""
            CREATE UNLOGGED TABLE names AS
            SELECT g AS id, 'name' || g AS name FROM generate_series(1, {rows}) g;
            CREATE UNLOGGED TABLE uses AS SELECT id, {rows} + 1 - id AS named FROM names;
            ANALYZE names, uses""")
        query = "SELECT u.id, n.name FROM uses u JOIN names n ON n.id = u.named"
        session = self.connect_forced(cluster)
        observer = self.enterContext(cluster.connect(settings=STOCK))
        scratch = "SELECT scratch_bytes FROM offload.status()"
        # The server keeps some memory for its next query.
        for _ in range(2):
            self.assert_runs_on_device(session, query, "OffloadJoin")
        idle_scratch = int(observer.value(scratch))
        observer.execute("SELECT offload.reset_stats()")

        session.execute("BEGIN")
        opening = (f"DECLARE c{n} CURSOR FOR {query}; MOVE 1 c{n};" for n in range(cursors))
        growth = self.growth_during(session, "".join(opening))
        self.assertLess(growth, cursors * HASH_BYTES + CONSTANT_BYTES)
        self.assertEqual(observer.value("SELECT sum(queries) FROM offload.stats"), str(cursors))
        self.assertLessEqual(int(observer.value(scratch)), idle_scratch)

        # They do not even need the server.
        os.kill(int(observer.value("SELECT pid FROM offload.status()")), signal.SIGKILL)
        for number in range(cursors):
            session.execute(f"MOVE {rows - 2} c{number}")
            [[used, name]] = session.execute(f"FETCH ALL c{number}")
            self.assertEqual(name, f"name{rows + 1 - int(used)}")
