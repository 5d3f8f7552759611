"""What the fill worker does unasked: merging, refilling after a restart, and pinned tables."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import RUNTIME_FOLDER, Cluster, Settings
from harness.plans import explain
from harness.processes import compute_servers
from harness.residency import SEGMENT_PAGES, STOCK, create_table, install_routines, scan_of
from harness.scenario import Scenario
from harness.session import Session

PAGES = 3 * SEGMENT_PAGES
HOST_COLUMN = "SELECT count(*) FROM t WHERE md5(padding) < 'f' AND id > 0"


class Upkeep(Scenario):
    def start(self, settings: Settings) -> None:
        self.cluster: Cluster = self.start_cluster(
            {**self.forced, "max_parallel_workers_per_gather": 0, **settings},
            create_extension=False,
        )
        install_routines(self.cluster)
        self.session: Session = self.connect()
        create_table(self.session, PAGES)

    def connect(self) -> Session:
        return self.enterContext(self.cluster.connect(settings=STOCK))

    def cached(self, what: str = "table_name, column_name, rows") -> list[list[str]]:
        return self.session.execute(
            f"SELECT {what} FROM offload.cache ORDER BY table_name, column_name"
        )

    def wait_for_hot_set(self, text: bytes) -> bytes:
        folder = self.cluster.data / RUNTIME_FOLDER
        self.wait_until(
            lambda: any(text in file.read_bytes() for file in folder.glob("*.hot")),
            "the file is written",
        )
        return next(folder.glob("*.hot")).read_bytes()

    def test_a_segment_with_many_changes_becomes_as_it_was_with_all_its_columns(self) -> None:
        self.start({})
        self.session.execute("SELECT offload.prewarm('t')")
        fresh = self.cached("column_name, rows, bytes")
        self.session.execute(
            "UPDATE t SET n = n WHERE id % 40 = 0; SET pg_offload.find_changes = wal"
        )
        self.assertEqual(scan_of(self.session), f"{PAGES - 153} resident, 153 streamed")
        self.wait_until(
            lambda: self.cached("column_name, rows, bytes") == fresh, "the segments are merged"
        )
        self.assertEqual(scan_of(self.session), f"{PAGES} resident")

    def test_the_same_columns_come_back_after_a_restart(self) -> None:
        self.start({"pg_offload.autoprewarm": "on", "shared_preload_libraries": "pg_offload"})
        create_table(self.session, 2, "unread")
        scan_of(self.session)
        self.session.execute(f"SELECT checked_scan($${HOST_COLUMN}$$)")
        hot = self.cached()
        self.assertNotIn(b"." * 20, self.wait_for_hot_set(b"FUNCEXPR"))

        [server] = compute_servers(self.cluster)
        os.kill(server, signal.SIGKILL)
        self.wait_until(
            lambda: set(compute_servers(self.cluster)) - {server}, "another has started"
        )
        self.wait_until(lambda: self.cached() == hot, "the columns are back")

        self.cluster.restart({})
        self.wait_until(
            lambda: compute_servers(self.cluster), "the server starts with no connection"
        )
        self.session = self.connect()
        self.wait_until(lambda: self.cached() == hot, "the columns are back")
        self.session.execute("SET pg_offload.enabled = on")
        self.assertIn(f"Pages Resident: {PAGES}", explain(self.session, HOST_COLUMN, "ANALYZE"))

    def test_a_first_connection_starts_the_refill_and_a_damaged_file_is_ignored(self) -> None:
        self.start({"pg_offload.autoprewarm": "on"})
        scan_of(self.session)
        saved = self.wait_for_hot_set(b"base/")
        self.cluster.restart({})
        self.session = self.connect()
        self.wait_until(lambda: compute_servers(self.cluster), "the server starts with no query")
        self.wait_until(lambda: len(self.cached()) == 1, "the column is back")

        [file] = (self.cluster.data / RUNTIME_FOLDER).glob("*.hot")
        file.write_bytes(saved[:-9] + b"damaged..")
        self.cluster.restart({})
        self.session = self.connect()
        self.assertEqual(scan_of(self.session), f"{PAGES} streamed")

    def test_a_listed_table_is_made_resident_and_is_not_evicted(self) -> None:
        budgets = dict.fromkeys(("pg_offload.cache_size", "pg_offload.cpu_cache_size"), 64)
        self.start({**budgets, "pg_offload.overflow_size": 0})
        self.assert_fails(
            self.session, "ALTER SYSTEM SET pg_offload.resident_tables = 't'", "22023"
        )
        self.session.execute(
            "CREATE TABLE wide AS SELECT g AS id, hashint8extended(g, 0) AS n FROM"
            " generate_series(1, 6000) g;"
            "ALTER SYSTEM SET pg_offload.resident_tables = 'postgres.public.t,"
            " postgres.public.none';"
            "SELECT pg_reload_conf()"
        )
        pinned = [["t", column, str(2 * PAGES)] for column in ("id", "n", "padding")]
        self.wait_until(lambda: self.cached() == pinned, "the table is resident")
        self.assertIn('"public.none" in pg_offload.resident_tables', self.cluster.log.read_text())
        for _ in range(3):
            scan_of(self.session, "wide")
        self.assertEqual(self.cached(), pinned)

        self.session.execute("VACUUM FULL t; SELECT pg_reload_conf()")
        self.wait_until(lambda: self.cached() == pinned, "the new file is resident")

    def test_one_failure_ends_the_refill_of_a_database_that_is_closed(self) -> None:
        self.start({"pg_offload.autoprewarm": "on"})
        self.session.execute("CREATE DATABASE closed TEMPLATE template0")
        self.cluster.execute(
            "CREATE EXTENSION pg_offload; CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b"
            " AS TABLE a;"
            "CREATE TABLE c AS TABLE a; SELECT offload.prewarm(t) FROM"
            " unnest('{a,b,c}'::regclass[]) t",
            "closed",
        )
        self.session.execute(
            "CREATE DATABASE later TEMPLATE template0; ALTER DATABASE closed"
            " ALLOW_CONNECTIONS false"
        )
        last = (
            "CREATE EXTENSION pg_offload; CREATE TABLE d AS SELECT 1 AS x; SELECT"
            " offload.prewarm('d'); SELECT pg_relation_filepath('d')"
        )
        self.wait_for_hot_set(str(self.cluster.execute(last, "later")[-1][0]).encode())
        self.cluster.restart({})
        self.wait_until(
            lambda: self.cluster.execute("TABLE offload.cache", "later"), "the next is refilled"
        )
        self.assertEqual(
            self.cluster.log.read_text().count("not currently accepting connections"), 1
        )

    def test_a_fill_gives_way_within_a_segment(self) -> None:
        self.start({})
        self.session.execute(
            "CREATE TABLE long (id int, s text); ALTER TABLE long ALTER s SET STORAGE EXTERNAL;"
            "INSERT INTO long SELECT g, repeat('x', CASE g WHEN 1 THEN 9000 ELSE 9 END)"
            " FROM generate_series(1, 9000) g"
        )
        # The fill waits at the first page for the lock on the TOAST table's index.
        keeper, locker = self.connect(), self.connect()
        toast = keeper.value("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'long'")
        keeper.execute(f"BEGIN; REINDEX INDEX {toast}_index")
        self.session.execute(
            "ALTER SYSTEM SET pg_offload.resident_tables = 'postgres.public.long'; SELECT"
            " pg_reload_conf()"
        )
        waiters = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        self.wait_until(lambda: self.session.value(waiters) == "1", "the fill has begun")
        with ThreadPoolExecutor(1) as pool:
            locking = pool.submit(locker.execute, "BEGIN; LOCK long; COMMIT")
            self.wait_until(lambda: self.session.value(waiters) == "2", "the table is wanted")
            keeper.execute("SELECT pg_sleep(0.2); COMMIT")
            locking.result()
        self.assertEqual(self.cached(), [])

    def test_a_fill_shows_its_progress_to_those_who_may_read_the_table(self) -> None:
        self.start({"shared_buffers": "1MB"})
        self.session.execute(
            "CREATE ROLE outsider; SELECT offload.prewarm('t', '{id}');"
            "ALTER TABLE t ADD toasted text; ALTER TABLE t ALTER toasted SET STORAGE EXTERNAL;"
            f"UPDATE t SET toasted = repeat('x', 9000) WHERE id = {2 * PAGES}"
        )
        # The fill waits at the last page for the lock on the TOAST table's index.
        keeper, filler = self.connect(), self.connect()
        toast = keeper.value(
            "SELECT reltoastrelid::regclass FROM pg_class WHERE oid = 't'::regclass"
        )
        keeper.execute(f"BEGIN; REINDEX INDEX {toast}_index")
        progress = (
            "SELECT table_name, reason, pages_done > 0, pages_total FROM offload.fill_progress"
        )
        with ThreadPoolExecutor(1) as pool:
            filling = pool.submit(filler.execute, "SELECT offload.prewarm('t', '{toasted}')")
            shown = [["t", "prewarm", "t", str(PAGES)]]
            self.wait_until(lambda: self.session.execute(progress) == shown, "the fill is shown")
            self.assertEqual(self.session.execute(f"SET ROLE outsider; {progress}"), [])
            keeper.execute("COMMIT")
            filling.result()
        self.wait_until(
            lambda: self.session.execute(f"RESET ROLE; {progress}") == [], "it has ended"
        )
