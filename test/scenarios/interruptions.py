"""A query can be ended while the device or its compiler holds it up, and holds up no other."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from harness.faults import QUERIES, SCAN, FaultScenario
from harness.history import AUTO, SLOW_MATCH, create_labels
from harness.plans import explain, starts_on_host
from harness.processes import children_of, compute_servers, is_running
from harness.residency import EAGERLY_PARALLEL
from harness.session import Session

CANCELED, TERMINATED = "57014", "57P01"


class Interruptions(FaultScenario):
    def interrupt(self, session: Session, query: str, fault: str, action: str, state: str) -> None:
        """`action` is applied to the pid of each process that waits for the compute server."""
        waiting = "FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND state = 'active'"
        self.arm(fault)
        with ThreadPoolExecutor(1) as pool:
            failure = pool.submit(self.assert_fails, session, query, state)
            self.wait_until(lambda: self.has_happened(fault), "the query is held up")
            self.wait_until(
                lambda: self.stock.execute(f"SELECT {action}(pid) {waiting}") or failure.done(),
                "the wait shows",
            )
            failure.result()

    def test_during_a_kernel(self) -> None:
        self.start_faulty()
        for query, node, cache in QUERIES.values():
            session = self.session({**self.forced, "pg_offload.cache": cache})
            self.wait_until_on_device(session, query, node)
            self.interrupt(session, query, "slow_kernel", "pg_cancel_backend", CANCELED)
            self.wait_until_on_device(session, query, node)
            self.interrupt(session, query, "slow_kernel", "pg_terminate_backend", TERMINATED)
            self.arm("release")
            self.wait_until_on_device(self.session(self.forced), query, node)
            self.disarm("release")
        self.assertEqual(self.status("restarts"), "0")

    def test_a_worker_in_the_middle_of_a_batch(self) -> None:
        self.start_faulty(settings={"max_parallel_workers_per_gather": 2})
        for query, _, cache in QUERIES.values():
            # A scan of resident pages has workers only if it fetches many rows.
            session = self.session({**self.forced, "pg_offload.cache": cache})
            if query != SCAN:
                session.execute("SET pg_offload.cache = off")
            session.execute(EAGERLY_PARALLEL)
            session.execute("SET parallel_leader_participation = off")
            session.execute("SET min_parallel_table_scan_size = 0")
            self.wait_until_on_device(session, query, "Workers Launched: 2")
            self.interrupt(session, query, "slow_kernel", "pg_terminate_backend", TERMINATED)
            self.arm("release")
            self.wait_until_on_device(self.session(self.forced), query)
            self.disarm("release")
        self.assertEqual(self.status("restarts"), "0")

    def test_a_repeated_query_keeps_its_index_during_a_build(self) -> None:
        self.start_faulty(shares_programs=False)
        self.stock.execute(f"{create_labels()}; CREATE INDEX ON labels (id)")
        self.wait_for_calibration()
        query = f"SELECT count(*) FROM labels WHERE id < 15000 AND {SLOW_MATCH}"
        auto = self.session({**AUTO, "enable_seqscan": "off", "enable_bitmapscan": "off"})
        self.arm("slow_build")
        self.wait_until(lambda: starts_on_host(auto, query), "one run has started the build")
        for _ in range(3):
            self.assertRegex(explain(auto, query, "ANALYZE"), r"Index Scan .*\(actual")
        self.arm("release")
        self.wait_until_on_device(auto, query)

    def test_during_a_build(self) -> None:
        self.start_faulty(shares_programs=False)
        self.wait_for_calibration()
        forced, auto = self.session(self.forced), self.eager_auto()
        self.arm("stuck_builds", "int4_modulo")
        self.interrupt(forced, SCAN, "slow_build", "pg_cancel_backend", CANCELED)
        forced.execute("SET statement_timeout = 50")
        self.assert_fails(forced, SCAN, CANCELED)
        forced.execute("RESET statement_timeout")

        self.assertIn("Rows Evaluated Without Device: 5000", explain(auto, SCAN, "ANALYZE"))
        self.wait_until_on_device(forced, "SELECT id FROM facts WHERE n = 5")

        # A scan that started on the host goes on with the device.
        # A cursor's own plan would be timed in stock first.
        auto.execute(
            "CREATE FUNCTION ids() RETURNS SETOF int LANGUAGE sql STABLE "
            f"AS '{SCAN.removesuffix('ORDER BY id')}'; BEGIN; DECLARE scan CURSOR FOR SELECT ids()"
        )
        rows = auto.execute("FETCH 3 FROM scan")
        self.arm("release")
        answer = self.wait_until_on_device(forced, SCAN)
        before = self.stat("rows")
        self.assertEqual(rows + auto.execute("FETCH ALL FROM scan"), answer)
        self.assertGreater(self.stat("rows"), before)

    def test_no_process_outlives_the_cluster(self) -> None:
        self.start_faulty(with_text={"stuck_builds": "CALIBRATE"}, shares_programs=False)
        self.wait_until(self.stuck_compilers, "a helper is busy")

        for number in (signal.SIGQUIT, signal.SIGKILL):
            self.end_cluster(number)
            for lock in (self.cluster.data / "postmaster.pid", *self.cluster.folder.glob("*.lock")):
                lock.unlink(missing_ok=True)
            self.cluster.start()

    def end_cluster(self, number: int) -> None:
        """SIGQUIT is an immediate shutdown. The server is stopped, so it cannot help."""
        self.cluster.execute("TABLE offload.devices")
        [server], postmaster = compute_servers(self.cluster), self.cluster.postmaster_pid()
        assert postmaster
        everyone = [postmaster, server, *children_of(server), *children_of(postmaster)]
        os.kill(server, signal.SIGSTOP)
        os.kill(postmaster, number)
        self.wait_until(lambda: not any(map(is_running, everyone)), "all have ended")

    def test_offload_resumes_after_crash_recovery(self) -> None:
        self.start_faulty()
        answer = self.wait_until_on_device(self.session(self.forced), SCAN)
        [server] = compute_servers(self.cluster)
        os.kill(int(self.stock.value("SELECT pg_backend_pid()")), signal.SIGKILL)
        self.wait_until(lambda: self.log_lines("ready to accept connections") == 2, "it recovers")
        self.assertFalse(is_running(server))
        self.assertEqual(self.session(self.forced).execute(SCAN), answer)
