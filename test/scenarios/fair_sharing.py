"""No role can keep the device, or the server's threads, from the others."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

from harness.faults import SCAN, FaultScenario
from harness.plans import explain
from harness.processes import thread_count

CANCELED = "57014"
COMMAND_QUEUES = 32
# Far longer than anything here takes, and far shorter than the unbounded work would.
TIMEOUT = "SET statement_timeout = '30s'"

LONG_TEXTS = """
    CREATE TABLE words AS SELECT 0 AS lang, 'w' || g AS word FROM generate_series(1, 200000) g;
    CREATE TABLE pages AS
    SELECT 0 AS lang, repeat(md5(g::text) || ' www ', 2500) AS body FROM generate_series(1, 20) g;
    VACUUM ANALYZE words, pages"""
ENDLESS_JOIN = """
    SELECT count(body) FROM words w LEFT JOIN pages p
    ON p.lang = w.lang AND position(w.word IN p.body) > 0"""


def colliding_key(number: int) -> int:
    """Inverts mix_key in operators/groups.cl twice, for a hash whose low half is zero."""
    word = number << 32
    for _ in range(2):
        word = (word ^ word >> 32) * pow(0x9E3779B97F4A7C15, -1, 1 << 64) % (1 << 64)
    return word - (word >> 63 << 64)


class FairSharing(FaultScenario):
    def launches(self) -> int:
        return (self.faults / "launches").stat().st_size

    def start_counting(self) -> None:
        self.arm("launches")
        (self.faults / "launches").chmod(0o666)

    def test_endless_joins_let_a_short_query_pass_and_stop_when_cancelled(self) -> None:
        self.start_faulty()
        self.stock.execute(LONG_TEXTS)
        victim = self.session(self.forced)
        answer = self.wait_until_on_device(victim, SCAN)
        victim.execute(TIMEOUT)
        crowd = [self.session(self.forced) for _ in range(COMMAND_QUEUES + 1)]
        pids = f"ARRAY{[int(one.value('SELECT pg_backend_pid()')) for one in crowd]}"
        self.assertIn("OffloadJoin", explain(victim, ENDLESS_JOIN))
        self.stock.execute("SELECT offload.reset_stats()")
        self.start_counting()

        with ThreadPoolExecutor(len(crowd)) as pool:
            ends = [pool.submit(self.assert_fails, one, ENDLESS_JOIN, CANCELED) for one in crowd]
            try:
                self.wait_until(
                    lambda: self.stat("queries") >= COMMAND_QUEUES, "every queue has a join"
                )
                self.assertEqual(victim.execute(SCAN), answer)
            finally:
                self.stock.execute(f"SELECT pg_cancel_backend(pid) FROM unnest({pids}) pid")
            for end in ends:
                end.result()

        # A backend reports its error first, and has hung up by its next statement.
        for one in crowd:
            one.execute("SELECT 1")
        at_cancel = self.launches()
        time.sleep(0.5)
        self.assertLessEqual(self.launches() - at_cancel, 2, "only those that had a turn may start")
        self.assertEqual(victim.execute(SCAN), answer)

    def test_a_kernel_that_was_quick_gets_no_long_launch(self) -> None:
        self.start_faulty(settings={"pg_offload.cpu_threads": 1})
        self.stock.execute(
            "CREATE TABLE notes AS SELECT g AS id, g::text AS s FROM generate_series(1, 500000) g;"
            "VACUUM FREEZE ANALYZE notes, notes"
        )
        session = self.session({"pg_offload.device": "cpu"})
        # The constant makes no difference to the kernel, and much to its work.
        for condition, quick, costly, count in [
            ("position(s IN '{}') > 0", "12", "x" * 2000 + "12", 3),
            ("id <= 100000 AND left(s, id % 2 + 1) LIKE '__{}'", "%", "%" * 4000, 49995),
        ]:
            with self.subTest(condition):
                query = f"SELECT count(*) FROM notes WHERE {condition}"
                for _ in range(3):
                    self.wait_until_on_device(session, query.format(quick))
                self.start_counting()
                self.assertEqual(session.execute(query.format(costly)), [[str(count)]])
                self.assertGreaterEqual(self.launches(), 4)
                self.assertEqual(self.stat("rechecks"), 0)

    def test_a_join_on_keys_that_were_chosen_to_collide(self) -> None:
        self.start_faulty()
        count = 400_000
        keys = ",".join(str(colliding_key(number)) for number in range(1, count + 1))
        self.stock.execute(
            f"CREATE TABLE chosen AS SELECT unnest('{{{keys}}}'::int8[]) AS id; ANALYZE chosen"
        )
        session = self.session(self.forced)
        session.execute(TIMEOUT)
        query = "SELECT count(*) FROM chosen a JOIN chosen b USING (id)"
        self.assert_runs_on_device(session, query, "Table Index: hash")
        self.assertEqual(session.execute(query), [[str(count)]])

    def test_one_process_cannot_have_every_connection(self) -> None:
        self.start_faulty()
        server = int(self.status("pid"))
        [address] = (path for path in self.cluster.data.rglob("*") if path.is_socket())
        attempts = 700
        for _ in range(attempts):
            connection = self.enterContext(socket.socket(socket.AF_UNIX))
            connection.connect(str(address))
        # This connection is accepted after all those.
        self.wait_until_on_device(self.session(self.forced), SCAN)
        self.assertLess(thread_count(server), attempts)
        self.assertIn("too many offloaded scans", self.status("last_error"))
