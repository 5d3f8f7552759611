"""Races that no schedule of whole statements can bring about."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from harness.cluster import TIER, Cluster, Settings
from harness.residency import SEGMENT_PAGES, CacheScenario, checked_scan, count_pages, create_table
from harness.session import Session, SqlError
from stress import comparisons

SERIALIZATION_FAILURE = "40001"


class Races(CacheScenario):
    settings: ClassVar[Settings] = comparisons.SETTINGS

    def test_readers_beside_writers_and_vacuum(self) -> None:
        standby = self.enterContext(
            Cluster({**self.settings, TIER: self.tier}, primary=self.cluster)
        )
        for read, vacuums in itertools.product((self.cluster, standby), (False, True)):
            with self.subTest(on_standby=read is standby, vacuums=vacuums):
                stress = comparisons.Stress(self.cluster, read, self.forced, vacuums=vacuums)
                self.assertEqual(stress.run(count=100, readers=2, seed=0).mismatches, [])

    def test_connections_fill_the_same_segments_with_different_columns(self) -> None:
        pages = 3 * SEGMENT_PAGES
        sessions = [self.connect() for _ in range(3)]
        queries = [f"SELECT id FROM t WHERE {column} % 2 = 0" for column in ("n", "n", "id")]
        create_table(sessions[0], pages)
        with ThreadPoolExecutor(len(sessions)) as pool:
            for _ in range(5):
                sessions[0].execute("SELECT offload.evict('t')")
                for _ in range(2):
                    list(pool.map(checked_scan, sessions, queries))
                for session, query in zip(sessions, queries, strict=True):
                    checked_scan(session, query)
                for used in pool.map(checked_scan, sessions, queries):
                    self.assertEqual(used["resident"], pages)
                rows = "SELECT rows FROM offload.cache WHERE table_name = 't'::regclass"
                self.assertEqual(sessions[0].execute(rows), [[str(2 * pages)]] * 2)

    def test_write_skew_is_detected_however_the_two_overlap(self) -> None:
        """Each of two doctors goes off call if both are on. Only the device reads their rows."""
        on_call = "SELECT count(*) FROM t WHERE n % 2 = 0"
        keeper, *doctors = (self.connect_forced(self.cluster) for _ in range(3))
        create_table(keeper, 10)
        keeper.execute("UPDATE t SET n = 1")
        start = threading.Barrier(len(doctors))

        def leave(session: Session, place: str) -> None:
            start.wait()
            try:
                session.execute(f"UPDATE t SET n = 1 WHERE ctid = '{place}' AND ({on_call}) = 2")
            except SqlError as error:
                if error.message.sqlstate != SERIALIZATION_FAILURE:
                    raise

        for doctor in doctors:
            doctor.execute("SET default_transaction_isolation = serializable")
        keeper.execute("SET pg_offload.enabled = off")
        with ThreadPoolExecutor(len(doctors)) as pool:
            for _ in range(200):
                rows = keeper.execute("UPDATE t SET n = 0 WHERE id IN (1, 20) RETURNING ctid")
                keeper.execute(f"SELECT pages_used('{on_call}')")
                used = count_pages(keeper.value(f"SELECT pages_used('{on_call}')"))
                self.assertGreaterEqual(used["resident"], 8)
                list(pool.map(leave, doctors, [place for [place] in rows]))
                self.assertNotEqual(keeper.value(on_call), "0")
