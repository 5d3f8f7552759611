"""No committed change leaves a stale answer: on a primary, on its standby, or with minimal WAL."""

import os
import signal
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from harness.cluster import Cluster, Settings
from harness.processes import compute_servers, is_running
from harness.residency import CacheScenario, count_pages, create_table, install_routines, scan_of
from harness.session import Session, SqlError


def copy_freeze(first: int, last: int) -> str:
    rows = "".join(f"{number}\t{number + 1}\t{'.' * 300}\n" for number in range(first, last + 1))
    return f"COPY t FROM STDIN (FREEZE);\n{rows}\\.\n"


def major_of(session: Session) -> int:
    return int(session.value("SHOW server_version_num")) // 10000


class Change(NamedTuple):
    """What happens to a resident table of ten pages, and the pages of the next two scans."""

    sql: str
    first: str
    second: str = "10 resident"


UPDATE = "UPDATE t SET n = n + 1 WHERE id = 5;"
UPDATE_ALL = "UPDATE t SET n = n + 1;"
ONE_PAGE_IS_DIRTY = "9 resident, 1 streamed"
ONE_PAGE_IS_NEW = "9 resident, 1 streamed, 10 revalidated"
ALL_ARE_NEW = "10 streamed"
REFILL = "INSERT INTO t SELECT g, g + 1, repeat('.', 300) FROM generate_series({}, {}) g;"

CHANGES = {
    "HOT update": Change(UPDATE, ONE_PAGE_IS_DIRTY, ONE_PAGE_IS_DIRTY),
    "HOT update, VACUUM": Change(f"{UPDATE} VACUUM t", ONE_PAGE_IS_NEW),
    "HOT updates that return to the first slot": Change(
        f"{UPDATE} VACUUM t; {UPDATE} VACUUM t; {UPDATE} VACUUM t", ONE_PAGE_IS_NEW
    ),
    "indexed update, VACUUM": Change(
        f"CREATE INDEX ON t (n); {UPDATE} VACUUM (INDEX_CLEANUP ON) t", ONE_PAGE_IS_NEW
    ),
    "delete": Change("DELETE FROM t WHERE id = 6", ONE_PAGE_IS_DIRTY, ONE_PAGE_IS_DIRTY),
    "delete, VACUUM": Change("DELETE FROM t WHERE id = 6; VACUUM t", ONE_PAGE_IS_NEW),
    "delete, VACUUM, insert into the same slots, VACUUM": Change(
        f"DELETE FROM t WHERE id IN (5, 6); VACUUM t; {REFILL.format(5, 6)} VACUUM t",
        ONE_PAGE_IS_NEW,
    ),
    "rolled back update, VACUUM": Change(f"BEGIN; {UPDATE} ROLLBACK; VACUUM t", ONE_PAGE_IS_NEW),
    "row lock": Change("SELECT FROM t WHERE id = 5 FOR UPDATE", "10 resident"),
    "VACUUM FREEZE": Change("VACUUM FREEZE t", "10 streamed, 10 revalidated"),
    "growth": Change(
        f"{REFILL.format(21, 24)} VACUUM t",
        "10 resident, 2 streamed, 10 revalidated",
        "12 resident",
    ),
    "VACUUM truncates": Change(
        "DELETE FROM t WHERE id > 12; VACUUM t", "6 resident, 6 revalidated", "6 resident"
    ),
    "VACUUM truncates, the table grows again": Change(
        f"DELETE FROM t WHERE id > 12; VACUUM t; {REFILL.format(13, 20)} VACUUM t",
        "6 resident, 4 streamed, 10 revalidated",
    ),
    "TRUNCATE": Change(f"TRUNCATE t; {REFILL.format(1, 20)} VACUUM t", ALL_ARE_NEW),
    "rolled back TRUNCATE": Change("BEGIN; TRUNCATE t; ROLLBACK", "10 resident"),
    "VACUUM FULL": Change(f"{UPDATE_ALL} VACUUM FULL t; VACUUM t", ALL_ARE_NEW),
    "CLUSTER": Change(
        "CREATE INDEX scrambled ON t ((id % 3)); CLUSTER t USING scrambled; VACUUM t", ALL_ARE_NEW
    ),
    "ALTER TYPE": Change("ALTER TABLE t ALTER n TYPE int USING n + 1; VACUUM t", ALL_ARE_NEW),
    "ADD COLUMN DEFAULT": Change(
        "ALTER TABLE t DROP n; ALTER TABLE t ADD n int DEFAULT 2", ALL_ARE_NEW
    ),
    "columns swap names": Change(
        "ALTER TABLE t RENAME n TO old; ALTER TABLE t RENAME id TO n;"
        "ALTER TABLE t RENAME old TO id",
        ALL_ARE_NEW,
    ),
    "SET UNLOGGED and back": Change(
        f"ALTER TABLE t SET UNLOGGED; {UPDATE_ALL} ALTER TABLE t SET LOGGED; VACUUM t", ALL_ARE_NEW
    ),
    "COPY FREEZE": Change(
        f"BEGIN; TRUNCATE t; {copy_freeze(1, 19)} {copy_freeze(21, 21)} COMMIT", ALL_ARE_NEW
    ),
    "DROP and CREATE": Change(
        f"DROP TABLE t; CALL create_sparse_table('t', 10); {UPDATE_ALL} VACUUM t", ALL_ARE_NEW
    ),
}


class ChangeScenario(CacheScenario):
    def assert_pages(self, reader: Session, expected: str) -> None:
        """From PostgreSQL 18 on, the write that makes a page dirty also causes a revalidation."""
        pages = scan_of(reader)
        if expected == ONE_PAGE_IS_DIRTY and major_of(reader) >= 18:
            pages = pages.removesuffix(", 9 revalidated")
        self.assertEqual(pages, expected)

    def check_changes(
        self, writer: Session, readers: Sequence[Session], settle: Callable[[], object]
    ) -> None:
        def expect(*scans: str) -> None:
            settle()
            for reader in readers:
                for scan in scans:
                    self.assert_pages(reader, scan)

        for name, change in CHANGES.items():
            with self.subTest(name):
                create_table(writer, 10)
                expect(ALL_ARE_NEW, "10 resident")
                writer.execute(change.sql)
                expect(change.first, change.second)


class Replicated(ChangeScenario):
    standby: ClassVar[Cluster]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        settings = {"max_standby_streaming_delay": -1}
        cls.standby = cls.enterClassContext(Cluster(settings, primary=cls.cluster))

    def setUp(self) -> None:
        self.writer, self.follower = self.connect(), self.connect(self.standby)

    def flush(self) -> str:
        """VACUUM does not flush its WAL, and a commit does."""
        self.writer.execute("SELECT pg_logical_emit_message(true, '', '')")
        return self.writer.value("SELECT pg_current_wal_flush_lsn()")

    def replay(self) -> None:
        caught_up = f"SELECT pg_last_wal_replay_lsn() >= '{self.flush()}'"
        self.wait_until(lambda: self.follower.value(caught_up) == "t", "the standby has caught up")

    def test_every_change(self) -> None:
        self.check_changes(self.writer, [self.connect(), self.follower], self.replay)

    def test_an_old_snapshot_on_the_standby(self) -> None:
        create_table(self.writer, 10)
        self.replay()
        old = self.connect(self.standby)
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        self.assertEqual(scan_of(old), ALL_ARE_NEW)

        self.writer.execute(UPDATE)
        self.replay()
        self.writer.execute("VACUUM t")
        self.flush()
        waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'RecoveryConflictSnapshot'"
        self.wait_until(
            lambda: self.follower.value(f"SELECT EXISTS ({waiting})") == "t", "replay waits"
        )
        self.assert_pages(self.follower, ONE_PAGE_IS_DIRTY)
        self.assert_pages(old, ONE_PAGE_IS_DIRTY)

        old.execute("COMMIT")
        self.replay()
        self.assertEqual(scan_of(old), "9 resident, 1 streamed, 9 revalidated")

    def test_a_database_that_is_made_again_with_the_same_files(self) -> None:
        self.writer.execute("CREATE DATABASE older")
        install_routines(self.cluster, "older")
        self.cluster.execute("CALL create_sparse_table('t', 10); VACUUM t", "older")
        self.writer.execute("CREATE DATABASE newer TEMPLATE older")
        self.cluster.execute(f"{UPDATE_ALL} VACUUM t", "newer")

        # A copy of files keeps their LSNs, so these also go backwards.
        for template in ("newer", "older", "newer"):
            self.writer.execute(
                "DROP DATABASE IF EXISTS again WITH (FORCE);"
                f"CREATE DATABASE again OID 50000 TEMPLATE {template} STRATEGY file_copy"
            )
            self.replay()
            for cluster in (self.cluster, self.standby):
                with self.connect(cluster, "again") as reader:
                    self.assertEqual(count_pages(scan_of(reader))["streamed"], 10)
                    self.assertEqual(scan_of(reader), "10 resident")
                    # These have the same table in a file of the same number.
                    for database in ("older", "newer"):
                        with self.connect(cluster, database) as neighbour:
                            scan_of(neighbour)
                    self.assertEqual(scan_of(reader), "10 resident")


class MinimalWal(ChangeScenario):
    settings: ClassVar[Settings] = {
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "shared_buffers": "2MB",
        "max_parallel_workers_per_gather": 0,
    }

    def test_every_change(self) -> None:
        self.check_changes(self.connect(), [self.connect()], lambda: None)

    def test_a_page_without_an_lsn_is_not_kept(self) -> None:
        session = self.connect()
        session.execute("SET wal_skip_threshold = 0")
        create_table(session, 10)
        # With checksums, VACUUM gives each page an LSN.
        again = "10 resident" if session.value("SHOW data_checksums") == "on" else ALL_ARE_NEW
        self.assertEqual([scan_of(session), scan_of(session)], [ALL_ARE_NEW, again])

        session.execute(f"BEGIN; TRUNCATE t; {copy_freeze(1, 20)} COMMIT")
        self.assertEqual([scan_of(session), scan_of(session)], [ALL_ARE_NEW, ALL_ARE_NEW])
        session.execute(f"{UPDATE_ALL} VACUUM t")
        self.assertEqual([scan_of(session), scan_of(session)], [ALL_ARE_NEW, "10 resident"])

    def test_lsns_are_compared_outside_shared_buffers(self) -> None:
        session = self.connect()
        session.execute("SET wal_skip_threshold = '1GB'")
        create_table(session, 1500)
        scan_of(session)
        session.execute("UPDATE t SET n = n + 1 WHERE id % 300 = 0; VACUUM t")
        # The changed pages leave the buffers.
        create_table(session, 500, "other")
        self.assertEqual(scan_of(session), "1490 resident, 10 streamed, 1500 revalidated")

    def test_a_crash_empties_the_cache(self) -> None:
        """Recovery can hand out the LSNs of lost WAL again."""
        session = self.connect()
        create_table(session, 10)
        self.assertEqual([scan_of(session), scan_of(session)], [ALL_ARE_NEW, "10 resident"])
        session.execute("CHECKPOINT")
        [server] = compute_servers(self.cluster)
        os.kill(int(session.value("SELECT pg_backend_pid()")), signal.SIGKILL)
        self.wait_until(lambda: not is_running(server), "the compute server has ended")

        def has_recovered() -> bool:
            try:
                return bool(self.cluster.execute("SELECT 1"))
            except (RuntimeError, SqlError):
                return False

        self.wait_until(has_recovered, "the cluster has recovered")
        self.assertEqual(scan_of(self.connect()), ALL_ARE_NEW)

    def test_old_snapshot_threshold_turns_the_cache_off(self) -> None:
        if major_of(self.connect()) >= 17:
            self.skipTest("the setting is gone")
        self.cluster.restart({"old_snapshot_threshold": "1h"})
        self.addCleanup(self.cluster.restart, {"old_snapshot_threshold": -1})
        session = self.connect()
        session.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, n int, padding text)")
        session.execute(f"BEGIN; TRUNCATE t; {copy_freeze(1, 2)} COMMIT")
        self.assertEqual([scan_of(session), scan_of(session)], ["1 streamed", "1 streamed"])
        self.assertEqual(session.value("SELECT offload.prewarm('t')"), "0")
        self.assertIn("old_snapshot_threshold", session.messages[0].detail)
