"""Two devices each keep their share of a table."""

import unittest
from typing import ClassVar

from harness.residency import EAGERLY_PARALLEL, SEGMENT_PAGES, CacheScenario, create_table, scan_of
from harness.session import Session

PAGES = 4 * SEGMENT_PAGES


class TwoDevices(CacheScenario):
    environment: ClassVar[dict[str, str]] = {"POCL_DEVICES": "pthread pthread"}

    def connect_to_all(self) -> Session:
        session = self.connect()
        devices = int(session.value("SELECT count(*) FROM offload.devices WHERE usable"))
        if devices < 2:
            raise unittest.SkipTest("PoCL is not installed, and there is one device")
        session.execute(f"SET pg_offload.device = 'all'; {EAGERLY_PARALLEL}")
        return session

    def test_a_whole_plan_reads_its_columns_where_they_are(self) -> None:
        session = self.connect_to_all()
        create_table(session, PAGES)
        query = "SELECT n % 5, sum(id) FROM t GROUP BY 1 ORDER BY 1"
        answer = session.execute(query)
        session.execute("SET pg_offload.enabled = on")
        for holder in ("cpu0", "cpu1"):
            session.execute(f"SELECT offload.evict('t'); SET pg_offload.device = {holder}; {query}")
            session.execute("SET pg_offload.device = 'all'")
            self.assert_runs_on_device(session, query, f"Pages Resident: {PAGES}")
            self.assertEqual(session.execute(query), answer)

    def test_a_whole_plan_splits_its_largest_scan(self) -> None:
        session = self.connect_to_all()
        create_table(session, PAGES)
        session.execute(
            "ALTER TABLE t ADD amount numeric(7,2) DEFAULT 1.5; UPDATE t SET amount = 'NaN'"
            " WHERE id % 1500 = 7;"
            "DROP TABLE IF EXISTS kinds; CREATE TABLE kinds AS"
            " SELECT g AS n, repeat(md5((g % 7)::text), g % 3) AS name FROM"
            " generate_series(0, 60) g; ANALYZE t, kinds"
        )
        for query in (
            "SELECT count(*), sum(amount), min(name) FROM t JOIN kinds USING (n) WHERE amount < 9",
            "SELECT name, count(DISTINCT id % 900), sum(amount) FROM t LEFT JOIN kinds"
            " USING (n) GROUP BY 1",
            "SELECT id, name, amount FROM t JOIN kinds USING (n) ORDER BY n, id DESC",
            "SELECT t.ctid, name FROM t JOIN kinds USING (n) ORDER BY amount DESC,"
            " hashint4(id) LIMIT 20",
            "SELECT n, count(*) FROM t WHERE id < 3 AND n NOT IN (SELECT n FROM kinds WHERE"
            " n < 0) GROUP BY 1",
        ):
            with self.subTest(query):
                session.execute("SELECT offload.evict('t'); SET pg_offload.enabled = on")
                plan = self.assert_runs_on_device(session, query, "Pages Streamed")
                self.assertRegex(plan, r"Device: cpu\d, cpu\d")
                answer = session.execute(query)
                session.execute("SET pg_offload.enabled = off")
                self.assertEqual(sorted(answer, key=str), sorted(session.execute(query), key=str))
                holders = (
                    "SELECT count(DISTINCT device) FROM offload.cache"
                    " WHERE table_name = 't'::regclass"
                )
                self.assertEqual(session.value(holders), "2")

    def test_all_devices_share_a_table(self) -> None:
        session = self.connect_to_all()
        create_table(session, PAGES)

        # Workers fill the cache, and the leader alone finds each segment where they left it.
        self.assertEqual(scan_of(session), f"{PAGES} streamed, 2 workers")
        session.execute("SET max_parallel_workers_per_gather = 0")
        self.assertEqual(scan_of(session), f"{PAGES} resident")
        self.assertEqual(
            session.execute(
                "SELECT count(*) > 1, sum(rows), sum(current_share) FROM offload.cache"
                " WHERE table_name = 't'::regclass"
            ),
            [["t", str(2 * PAGES), "1"]],
        )

        session.execute(f"UPDATE t SET n = n + 1 WHERE id % {2 * SEGMENT_PAGES} = 0")
        self.assertEqual(scan_of(session), f"{PAGES - 4} resident, 4 streamed")

        held = session.value(
            "SELECT sum(bytes) FROM offload.cache WHERE table_name = 't'::regclass"
        )
        self.assertEqual(session.value("SELECT offload.evict('t')"), held)
        self.assertEqual(session.value("SELECT offload.prewarm('t', '{n}')"), str(PAGES))
        self.assertEqual(scan_of(session), f"{PAGES} resident")
