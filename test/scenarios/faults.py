"""When the device's side fails, `auto` gives the answer, and a forced device a clear error."""

from functools import partial

from harness.cluster import TIER
from harness.faults import QUERIES, SCAN, FaultScenario
from harness.plans import NOT_BUILT, explain
from harness.processes import compute_servers

LOST, VIOLATION = "08006", "08P01"
FALLBACK = "continues without device"


class Faults(FaultScenario):
    def inject(self, fault: str, sqlstate: str, ends_server: bool) -> None:
        auto, forced = self.eager_auto(), self.session(self.forced)
        backend = self.stock.value("SELECT pg_backend_pid()")
        for kind, (query, node, cache) in QUERIES.items():
            for session in (forced, auto):
                with self.subTest(fault=fault, kind=kind, is_forced=session is forced):
                    session.execute(f"SET pg_offload.cache = {cache}")
                    answer = self.wait_until_on_device(session, query, node)
                    before, lines = compute_servers(self.cluster), self.log_lines(FALLBACK)
                    self.arm(fault)
                    if session is forced:
                        self.assertNotEqual(self.assert_fails(session, query, sqlstate).hint, "")
                    else:
                        self.assertEqual(session.execute(query), answer)
                        self.assertEqual(self.log_lines(FALLBACK), lines + 1)
                    self.assertTrue(self.has_happened(fault))
                    if ends_server:
                        self.wait_for_other_server(before)
                        self.replace_supervisor()
                    else:
                        self.assertEqual(compute_servers(self.cluster), before)
        self.assertEqual(self.stock.value("SELECT pg_backend_pid()"), backend)

    def wait_for_other_server(self, before: list[int]) -> None:
        self.wait_until(lambda: compute_servers(self.cluster) not in (before, []), "it is back")

    def test_the_server_ends(self) -> None:
        self.start_faulty()
        self.inject("killed", LOST, ends_server=True)
        self.inject("crashed", LOST, ends_server=True)
        self.inject("device_lost", "58000", ends_server=True)

    def test_the_server_is_stopped_and_silent(self) -> None:
        self.start_faulty()
        self.inject("stopped", LOST, ends_server=True)

    def test_a_job_or_a_message_fails(self) -> None:
        self.start_faulty()
        self.inject("out_of_memory", "53200", ends_server=False)
        for side in ("request", "reply"):
            self.inject(f"damaged_{side}", VIOLATION, ends_server=False)
            self.inject(f"truncated_{side}", LOST, ends_server=False)
        self.assertEqual(self.stat("fallbacks_out_of_memory"), 2 * len(QUERIES))

    def test_kernels_fail_to_build(self) -> None:
        self.start_faulty(settings={TIER: "fused"})
        self.wait_for_calibration()
        self.arm("no_builds")
        auto, forced = self.eager_auto(), self.session(self.forced)

        def has_no_build_left(query: str) -> bool:
            return NOT_BUILT not in explain(auto, query, "ANALYZE")

        for query, _, cache in QUERIES.values():
            for session in (forced, auto):
                session.execute(f"SET pg_offload.cache = {cache}")
            error = self.assert_fails(forced, query, "58000")
            self.assertEqual(error.text, "could not build the kernel for a scan")
            self.assertNotEqual(error.hint, "")
            # The forced query has not waited for the builds after its first.
            self.wait_until(partial(has_no_build_left, query), "every build has failed")
            lines = self.log_lines(FALLBACK)
            self.assertEqual(auto.execute(query), self.stock.execute(query))
            self.assertEqual(self.log_lines(FALLBACK), lines + 1)
        self.disarm("no_builds")
        self.wait_until_on_device(forced, SCAN)

    def test_a_kernel_that_keeps_crashing_is_set_aside(self) -> None:
        self.start_faulty()
        forced = self.session(self.forced)
        for _ in range(3):
            answer = self.wait_until_on_device(forced, SCAN)
            before = compute_servers(self.cluster)
            self.arm("crashed")
            self.assert_fails(forced, SCAN, LOST)
            self.wait_for_other_server(before)
        self.assertIn("set aside", self.assert_fails(forced, SCAN, "58000").text)
        self.assertEqual(self.eager_auto().execute(SCAN), answer)
        self.wait_until_on_device(forced, QUERIES["aggregate"][0])
        self.assertEqual(self.status("(restarts, kernels_set_aside)"), "(3,1)")
        self.assertEqual(self.stat("fallbacks_server_lost"), 3)

    def test_different_versions_notice_it_and_recover(self) -> None:
        self.start_faulty()
        forced = self.session(self.forced)
        for side in ("request", "reply"):
            self.wait_until_on_device(forced, SCAN)
            self.arm(f"other_version_{side}")
            self.assertIn("different versions", self.assert_fails(forced, SCAN, VIOLATION).text)
        before = self.status("pid")
        self.arm("upgraded")
        self.arm("other_version_request")
        self.assert_fails(forced, SCAN, LOST)
        self.wait_until_on_device(forced, SCAN)
        self.assertNotEqual(self.status("pid"), before)
