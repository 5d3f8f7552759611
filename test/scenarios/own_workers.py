"""A plan is cancelled, held up or loses its server while the workers that its node started read."""

import contextlib
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from harness.faults import FaultScenario
from harness.processes import is_running
from harness.residency import SEGMENT_PAGES
from harness.session import Rows, Session, SqlError

CANCELED, TERMINATED, LOST = "57014", "57P01", "08006"
WORKERS = 2
# More segments than the processes can have in flight.
PAGES = 12 * SEGMENT_PAGES
QUERY = "SELECT n % 5, sum(id) FROM large GROUP BY 1 ORDER BY 1"
ITS_WORKERS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'parallel worker'"


class OwnWorkers(FaultScenario):
    def setUp(self) -> None:
        self.start_faulty(
            settings={"max_parallel_workers_per_gather": WORKERS, "pg_offload.cache": "off"}
        )
        self.stock.execute(f"CALL create_sparse_table('large', {PAGES})")

    @contextlib.contextmanager
    def held_up(self, session: Session) -> Iterator[Future[Rows]]:
        """Yields once the leader and all its workers wait for a launch that hangs."""
        self.answer = self.wait_until_on_device(session, QUERY, f"Workers Launched: {WORKERS}")
        self.arm("stuck_kernels")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(session.execute, QUERY)
            try:
                waiting = f"{ITS_WORKERS} AND wait_event_type = 'Extension'"
                self.wait_until(
                    lambda: len(self.stock.execute(waiting)) == WORKERS, "the workers wait"
                )
                self.workers = [int(pid) for [pid] in self.stock.execute(ITS_WORKERS)]
                yield running
                self.wait_until(lambda: not any(map(is_running, self.workers)), "they have ended")
            finally:
                self.disarm("stuck_kernels")

    def assert_ends_with(self, running: Future[Rows], sqlstate: str) -> None:
        error = running.exception()
        assert isinstance(error, SqlError), error
        self.assertEqual(error.message.sqlstate, sqlstate, error)

    def assert_recovers(self, session: Session) -> None:
        self.wait_until_on_device(session, QUERY, f"Workers Launched: {WORKERS}")
        # Parallel mode would forbid this.
        session.execute("CREATE TEMPORARY TABLE written (); DROP TABLE written")
        self.assertEqual(self.log_lines("WARNING"), 0)

    def test_no_worker_feeds_a_step_before_the_server_has_started_it(self) -> None:
        session = self.session(self.forced)
        query = "SELECT sum(id) FROM large WHERE n IN (SELECT n FROM kinds WHERE family = 1)"
        answer = self.wait_until_on_device(session, query, f"Workers Launched: {WORKERS}")
        self.arm("late_steps")
        self.assertEqual(session.execute(query), answer)

    def test_cancelling_the_leader_ends_its_workers(self) -> None:
        session = self.session(self.forced)
        leader = session.value("SELECT pg_backend_pid()")
        for before, after in (("", ""), ("BEGIN; SAVEPOINT s", "ROLLBACK TO s")):
            session.execute(before)
            with self.held_up(session) as running:
                self.stock.execute(f"SELECT pg_cancel_backend({leader})")
                self.assert_ends_with(running, CANCELED)
            session.execute(after)
            self.assert_recovers(session)
        self.assertEqual(self.status("restarts"), "0")

    def test_a_worker_that_is_ended_fails_the_query(self) -> None:
        session = self.session(self.forced)
        with self.held_up(session) as running:
            self.stock.execute(f"SELECT pg_terminate_backend({self.workers[0]})")
            self.assert_ends_with(running, TERMINATED)
        self.assert_recovers(session)
        self.assertEqual(self.status("restarts"), "0")

    def test_a_crash_of_the_server_fails_a_forced_query(self) -> None:
        session, server = self.session(self.forced), int(self.status("pid"))
        with self.held_up(session) as running:
            os.kill(server, signal.SIGKILL)
            self.assert_ends_with(running, LOST)
        self.assert_recovers(session)

    def test_after_a_crash_of_the_server_auto_runs_the_stock_subtree(self) -> None:
        session, server = self.eager_auto(), int(self.status("pid"))
        with self.held_up(session) as running:
            os.kill(server, signal.SIGKILL)
            self.assertEqual(running.result(), self.answer)
        self.assertEqual(self.log_lines("continues without device"), 1)
        self.assert_recovers(session)
