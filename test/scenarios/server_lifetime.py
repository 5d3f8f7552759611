"""One compute server serves a cluster, comes back when killed, and ends with the cluster."""

import os
import signal
from contextlib import nullcontext, suppress
from functools import partial

from harness.cluster import Cluster
from harness.processes import children_of, compute_servers, is_running
from harness.scenario import QUERY, Scenario, create_numbers
from harness.session import Session, SqlError

CONNECTION_FAILURE = "08006"


class ServerLifetime(Scenario):
    def kill_server(self, cluster: Cluster) -> None:
        [server] = compute_servers(cluster)
        os.kill(server, signal.SIGKILL)
        self.wait_until(lambda: not is_running(server), "the killed server is gone")

    def restart_without_server(self, cluster: Cluster) -> None:
        cluster.execute("SELECT count(*) FROM offload.devices")
        [server] = compute_servers(cluster)
        old = [server, *children_of(server)]
        cluster.restart()
        self.wait_until(lambda: not any(map(is_running, old)), "the old server is gone")
        self.assertFalse(compute_servers(cluster))

    def wait_for_answer(self, session: Session, answer: list[list[str]]) -> None:
        def answers() -> bool:
            try:
                self.assertEqual(session.execute(QUERY), answer)
            except SqlError as error:
                self.assertEqual(error.message.sqlstate, CONNECTION_FAILURE, error)
                return False
            return True

        self.wait_until(answers, "the server is back")
        self.assert_offloaded(session, QUERY)

    def test_it_starts_on_first_use_is_shared_and_ends_with_the_cluster(self) -> None:
        cluster = self.start_cluster()
        answer = create_numbers(cluster, 3000)

        for _ in range(3):
            self.assertEqual(self.connect_forced(cluster).execute(QUERY), answer)
        [server] = compute_servers(cluster)

        cluster.restart()
        self.wait_until(lambda: not is_running(server), "the old server is gone")
        self.assertEqual(self.connect_forced(cluster).execute(QUERY), answer)

    def test_auto_starts_it_after_a_query_however_that_ends(self) -> None:
        # A cluster each: the history of one query could settle the other in stock.
        for divisor, outcome in ((1, nullcontext()), (0, self.assertRaises(SqlError))):
            cluster = self.start_cluster()
            create_numbers(cluster, 300_000)
            self.restart_without_server(cluster)
            with outcome:
                cluster.execute(f"SELECT id / {divisor} FROM numbers WHERE id % 1000 = 7")
            self.wait_until(partial(compute_servers, cluster), "the server has started")

    def test_a_starved_build_starts_again(self) -> None:
        cluster = self.start_cluster(shares_programs=False)
        answer = create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)
        session.execute("SELECT id FROM numbers WHERE id = 1")
        [server] = compute_servers(cluster)
        for helper in children_of(server):
            os.kill(helper, signal.SIGSTOP)
            self.addCleanup(self.resume, helper)
        self.assertEqual(session.execute(QUERY), answer)

    def resume(self, process: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT)

    def test_killing_it_fails_a_forced_scan_and_nothing_else(self) -> None:
        cluster = self.start_cluster({"pg_offload.cache": "off"})
        # More segments than a scan keeps in flight, so that the cursor needs the server again.
        answer = create_numbers(cluster, 3_000_000)
        scanner, bystander = self.connect_forced(cluster), self.connect_auto(cluster)
        backend = bystander.value("SELECT pg_backend_pid()")
        scanner.execute(f"BEGIN; DECLARE scan CURSOR FOR {QUERY.removesuffix('ORDER BY id')}")
        self.assertEqual(scanner.execute("FETCH 1 FROM scan"), answer[:1])

        self.kill_server(cluster)
        self.assertEqual(bystander.execute(QUERY), answer)
        self.assert_fails(scanner, "FETCH ALL FROM scan", CONNECTION_FAILURE)
        scanner.execute("ROLLBACK")
        self.wait_for_answer(scanner, answer)

        self.kill_server(cluster)
        self.wait_for_answer(scanner, answer)
        self.assertEqual(bystander.value("SELECT pg_backend_pid()"), backend)
