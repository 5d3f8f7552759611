"""One role's builds neither pile up nor hold up another's."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from harness.faults import SCAN, FaultScenario
from harness.plans import starts_on_host
from harness.processes import thread_count
from harness.session import Session

# These have a kernel each, and are more than may be queued. Their builds never end.
ENDLESS = [
    "SELECT id FROM facts WHERE (((id # n) {} n) {} id) {} n = -1".format(*operators)
    for operators in itertools.islice(itertools.product("+-&|", repeat=3), 40)
]
ENDLESS_JOIN = "SELECT count(*) FROM facts JOIN kinds USING (n) WHERE id # 1 > 5 AND family # 1 > 0"
# Those of the connections, which end a moment after their backends have hung up.
SPARE_THREADS = 8


class SharedCompilers(FaultScenario):
    def setUp(self) -> None:
        self.start_faulty(with_text={"stuck_builds": "bitwise_xor"}, shares_programs=False)
        self.stock.execute("CREATE ROLE visitor; GRANT SELECT ON facts, kinds TO visitor")
        self.wait_for_calibration()
        self.server = int(self.status("pid"))
        self.threads = thread_count(self.server)

    def as_visitor(self, session: Session) -> Session:
        session.execute("SET SESSION AUTHORIZATION visitor")
        return session

    def wait_for_threads_to_end(self) -> None:
        self.wait_until(
            lambda: thread_count(self.server) <= self.threads + SPARE_THREADS, "its threads end"
        )

    def test_builds_end_with_the_forced_queries_that_wait_for_them(self) -> None:
        visitor = self.as_visitor(self.session(self.forced))
        visitor.execute("SET statement_timeout = 30")
        for query in ENDLESS:
            self.assert_fails(visitor, query, "57014")
        self.wait_for_threads_to_end()
        self.wait_until(lambda: not self.stuck_compilers(), "no compiler is left")

        # A join asks for its outer side's kernel before it waits for the inner side's.
        visitor.execute("RESET statement_timeout")
        backend = visitor.value("SELECT pg_backend_pid()")
        with ThreadPoolExecutor(1) as pool:
            failure = pool.submit(self.assert_fails, visitor, ENDLESS_JOIN, "57014")
            self.wait_until(lambda: self.stuck_compilers() == 2, "both sides are building")
            self.stock.execute(f"SELECT pg_cancel_backend({backend})")
            failure.result()
        self.wait_until(lambda: not self.stuck_compilers(), "no compiler is left")

    def test_background_builds_leave_room_for_another_role(self) -> None:
        visitor = self.as_visitor(self.eager_auto())
        for query in ENDLESS:
            self.assertTrue(starts_on_host(visitor, query))
        self.wait_until(lambda: self.stuck_compilers() == 4, "the visitor has its compilers")
        self.wait_for_threads_to_end()
        self.wait_until_on_device(self.eager_auto(), SCAN)
