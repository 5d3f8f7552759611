"""No committed change leaves a stale answer: on a primary, on its standby, or with minimal WAL."""

import itertools
import os
import signal
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from harness.cluster import Cluster, Settings
from harness.processes import compute_servers, is_running
from harness.residency import (
    CacheScenario,
    checked_scan,
    count_pages,
    create_table,
    install_routines,
    scan_of,
)
from harness.session import Session, SqlError


def copy_rows(first: int, last: int, options: str = "") -> str:
    rows = "".join(f"{number}\t{number + 1}\t{'.' * 300}\n" for number in range(first, last + 1))
    return f"COPY t FROM STDIN {options};\n{rows}\\.\n"


def copy_freeze(first: int, last: int) -> str:
    return copy_rows(first, last, "(FREEZE)")


def major_of(session: Session) -> int:
    return int(session.value("SHOW server_version_num")) // 10000


class Change(NamedTuple):
    """What happens to a resident table of ten pages, and the pages of the next scan."""

    sql: str
    pages: str
    # If that differs where the pages' LSNs are compared, which any WAL record moves.
    by_lsns: str | None = None


UPDATE = "UPDATE t SET n = n + 1 WHERE id = 5;"
UPDATE_ALL = "UPDATE t SET n = n + 1;"
ALL_RESIDENT = "10 resident"
ONE_IS_NEW = "9 resident, 1 streamed"
ALL_ARE_NEW = "10 streamed"
REFILL = "INSERT INTO t SELECT g, g + 1, repeat('.', 300) FROM generate_series({}, {}) g;"
EVEN = "SELECT id, n FROM t WHERE n % 2 = 0"
MEANS = ("wal", "pages")

CHANGES = {
    "HOT update": Change(UPDATE, ONE_IS_NEW),
    "HOT update, VACUUM": Change(f"{UPDATE} VACUUM t", ONE_IS_NEW),
    "asynchronous commit": Change(
        f"BEGIN; SET LOCAL synchronous_commit = off; {UPDATE} COMMIT", ONE_IS_NEW
    ),
    "prepared transaction": Change(
        f"BEGIN; {UPDATE} PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'", ONE_IS_NEW
    ),
    "HOT updates that return to the first slot": Change(
        f"{UPDATE} VACUUM t; {UPDATE} VACUUM t; {UPDATE} VACUUM t", ONE_IS_NEW
    ),
    "indexed update, VACUUM": Change(
        f"CREATE INDEX ON t (n); {UPDATE} VACUUM (INDEX_CLEANUP ON) t", ONE_IS_NEW
    ),
    "delete": Change("DELETE FROM t WHERE id = 6", ONE_IS_NEW),
    "delete, VACUUM, insert into the same slots, VACUUM": Change(
        f"DELETE FROM t WHERE id IN (5, 6); VACUUM t; {REFILL.format(5, 6)} VACUUM t", ONE_IS_NEW
    ),
    "delete, VACUUM, COPY into the same slots": Change(
        f"DELETE FROM t WHERE id IN (5, 6); VACUUM t; {copy_rows(5, 6)} SELECT", ONE_IS_NEW
    ),
    "upsert": Change(
        "CREATE UNIQUE INDEX ON t (id);"
        "INSERT INTO t VALUES (5, 0, '') ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
        ONE_IS_NEW,
    ),
    "rolled back update, VACUUM": Change(f"BEGIN; {UPDATE} ROLLBACK; VACUUM t", ONE_IS_NEW),
    "row lock, update": Change(
        "SELECT FROM t WHERE id = 15 FOR UPDATE; UPDATE t SET n = 0 WHERE id = 16", ONE_IS_NEW
    ),
    "VACUUM FREEZE": Change("VACUUM FREEZE t", ALL_RESIDENT, ALL_ARE_NEW),
    "a new WAL file": Change(
        f"SELECT pg_switch_wal(); {UPDATE} SELECT pg_switch_wal()", ONE_IS_NEW
    ),
    "growth": Change(REFILL.format(21, 24), "10 resident, 2 streamed"),
    "VACUUM truncates": Change("DELETE FROM t WHERE id > 12; VACUUM t", "6 resident"),
    "VACUUM truncates, the table grows again": Change(
        f"DELETE FROM t WHERE id > 12; VACUUM t; {REFILL.format(13, 20)}", "6 resident, 4 streamed"
    ),
    "TRUNCATE": Change(f"TRUNCATE t; {REFILL.format(1, 20)}", ALL_ARE_NEW),
    "rolled back TRUNCATE": Change("BEGIN; TRUNCATE t; ROLLBACK", ALL_RESIDENT),
    "VACUUM FULL": Change(f"{UPDATE_ALL} VACUUM FULL t", ALL_ARE_NEW),
    "CLUSTER": Change(
        "CREATE INDEX scrambled ON t ((id % 3)); CLUSTER t USING scrambled", ALL_ARE_NEW
    ),
    # From PostgreSQL 16 on, such a rewrite leaves empty pages at the end, which VACUUM cuts off.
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
        f"DROP TABLE t; CALL create_sparse_table('t', 10); {UPDATE_ALL}", ALL_ARE_NEW
    ),
}


class ChangeScenario(CacheScenario):
    settings: ClassVar[Settings] = {"max_prepared_transactions": 1, "wal_writer_delay": "10s"}

    def check_changes(
        self, writer: Session, readers: Sequence[Session], settle: Callable[[], object]
    ) -> None:
        def expect(pages: str) -> None:
            settle()
            for reader in readers:
                self.assertEqual(scan_of(reader), pages)
                self.assertEqual(scan_of(reader), f"{count_pages(pages).total()} resident")

        for means, (name, change) in itertools.product(MEANS, CHANGES.items()):
            with self.subTest(name, means=means):
                for reader in readers:
                    reader.execute(f"SET pg_offload.find_changes = {means}")
                create_table(writer, 10)
                expect(ALL_ARE_NEW)
                writer.execute(change.sql)
                expect(change.by_lsns or change.pages if means == "pages" else change.pages)


class Replicated(ChangeScenario):
    standby: ClassVar[Cluster]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        settings = {**cls.settings, "max_standby_streaming_delay": -1}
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
        self.assertEqual(
            [scan_of(self.follower), scan_of(self.follower)], [ONE_IS_NEW, ALL_RESIDENT]
        )
        self.assertEqual([scan_of(old), scan_of(old)], [ONE_IS_NEW, ONE_IS_NEW])

        old.execute("COMMIT; SET pg_offload.find_changes = wal")
        self.replay()
        self.assertEqual(scan_of(old), ALL_RESIDENT)

    def test_a_prepared_transaction_holds_only_its_own_pages_back(self) -> None:
        create_table(self.writer, 10)
        readers = [self.connect(), self.follower]
        self.writer.execute(f"BEGIN; {UPDATE} PREPARE TRANSACTION 'p'; DELETE FROM t WHERE id = 20")
        self.replay()
        for reader in readers:
            self.assertEqual([scan_of(reader), scan_of(reader)], [ALL_ARE_NEW, ONE_IS_NEW])
        self.writer.execute("COMMIT PREPARED 'p'")
        self.replay()
        for reader in readers:
            self.assertEqual([scan_of(reader), scan_of(reader)], [ONE_IS_NEW, ALL_RESIDENT])

    def test_a_promoted_standby_keeps_its_columns(self) -> None:
        create_table(self.writer, 10)
        promoted = self.enterContext(Cluster(self.settings, primary=self.cluster))
        reader = self.connect(promoted)
        reader.execute("SET pg_offload.find_changes = wal")
        self.assertEqual(scan_of(reader), ALL_ARE_NEW)
        # The first change lies in a file that only the former timeline has.
        self.writer.execute(f"{UPDATE} SELECT pg_switch_wal()")
        caught_up = f"SELECT pg_last_wal_replay_lsn() >= '{self.flush()}'"
        self.wait_until(lambda: reader.value(caught_up) == "t", "the standby has caught up")
        reader.execute("SELECT pg_promote(); DELETE FROM t WHERE id = 20")
        pages = checked_scan(reader, EVEN)
        self.assertEqual([pages[kind] for kind in ("resident", "streamed", "wal")], [8, 2, 0])
        reader.execute("DELETE FROM t WHERE id = 2")
        pages = checked_scan(reader, EVEN)
        self.assertEqual(
            [pages[kind] for kind in ("resident", "streamed", "revalidated")], [9, 1, 0]
        )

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
        **ChangeScenario.settings,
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

    def test_lsns_are_compared_once_the_wal_is_recycled(self) -> None:
        session = self.connect()
        session.execute("SET wal_skip_threshold = '1GB'; SET pg_offload.find_changes = wal")
        create_table(session, 1500)
        scan_of(session)
        session.execute("UPDATE t SET n = n + 1 WHERE id % 300 = 0; VACUUM t")
        # The changed pages leave the buffers.
        create_table(session, 500, "other")
        session.execute("SELECT pg_switch_wal(); CHECKPOINT; SELECT pg_switch_wal(); CHECKPOINT")
        self.assertEqual(
            checked_scan(session, EVEN), {"resident": 1490, "streamed": 10, "revalidated": 1500}
        )

    def test_the_cheaper_means_finds_the_changes(self) -> None:
        session = self.connect()
        session.execute("SET wal_skip_threshold = '1GB'; DROP TABLE IF EXISTS t, other")
        session.execute("CALL create_sparse_table('t', 5000)")
        scan_of(session)
        session.execute(UPDATE)
        self.assertEqual(
            set(checked_scan(session, EVEN)), {"resident", "streamed", "wal", "unvacuumed"}
        )
        session.execute(f"{UPDATE} CALL create_sparse_table('other', 5000)")
        self.assertEqual(checked_scan(session, EVEN)["revalidated"], 5000)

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
