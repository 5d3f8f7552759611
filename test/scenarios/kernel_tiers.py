"""A query runs at once in the interpreter, and gets a fused kernel when that is worth a build."""

import re
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import TIER
from harness.faults import QUERIES, FaultScenario
from harness.history import EAGER_AUTO
from harness.plans import explain, runs_on_device
from harness.session import Session

FUSED_SOURCE = "kernel void pipeline"
# It takes several launches, since it is not resident.
STREAMED = "SELECT n % 7 AS rest, sum(id) AS total FROM facts GROUP BY 1 ORDER BY 1"


def tiers_in(plan: str) -> set[str]:
    return set(re.findall(r"Kernel Tier: (.*)", plan))


def tiers_of(session: Session, query: str) -> set[str]:
    return tiers_in(explain(session, query, "ANALYZE"))


class KernelTiers(FaultScenario):
    def start_without_fused_kernels(self) -> None:
        """Its server builds the interpreter unasked. Any other build hangs until `release`."""
        self.start_faulty(
            with_text={"stuck_builds": FUSED_SOURCE}, settings={TIER: "auto"}, shares_programs=False
        )
        # The self-test, the measurements, the library and the interpreter.
        self.wait_until(lambda: self.stat("program_builds") >= 4, "the interpreter is built")

    def test_from_a_first_run_to_a_fused_kernel(self) -> None:
        self.start_without_fused_kernels()
        forced = self.session({"pg_offload.device": "cpu", "pg_offload.cache": "off"})
        with self.subTest("first runs wait for no compiler, and start none"):
            self.assertTrue(runs_on_device(self.session(EAGER_AUTO), QUERIES["aggregate"][0]))
            for name in ("streaming", "join"):
                self.assertEqual(tiers_of(forced, QUERIES[name][0]), {"interpreted"})
            self.assertEqual((self.stuck_compilers(), self.stat("program_builds")), (0, 4))

        with self.subTest("a repeated query goes on while its kernel is built"):
            answer = self.stock.execute(STREAMED)

            def has_asked_for_build() -> bool:
                self.assertEqual(forced.execute(STREAMED), answer)
                return self.stuck_compilers() > 0

            self.wait_until(has_asked_for_build, "its build starts")
            self.assertEqual(tiers_of(forced, STREAMED), {"interpreted"})

        with self.subTest("the kernel takes over between two launches"):
            plan = self.run_across_a_build(forced, f"CREATE TABLE result AS {STREAMED}")
            self.assertIn("interpreted, then fused", tiers_in(plan))
            self.assertEqual(self.stock.execute("TABLE result"), answer)
            self.assertIn("fused", tiers_of(forced, STREAMED))

        with self.subTest("a setting pins the interpreter"):
            forced.execute(f"SET {TIER} = interpreted")
            self.assertEqual(tiers_of(forced, STREAMED), {"interpreted"})

        with self.subTest("the interpreter outlasts a restart"):
            self.cluster.restart()
            self.stock = self.session({"pg_offload.device": "cpu", TIER: "interpreted"})
            self.assertEqual(self.stock.execute(STREAMED), answer)
            self.assertEqual(self.stat("program_builds"), 0)

    def run_across_a_build(self, session: Session, statement: str) -> str:
        self.arm("launches")
        (self.faults / "launches").chmod(0o666)
        self.arm("stuck_kernels")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(explain, session, statement, "ANALYZE")
            try:
                self.wait_until((self.faults / "launches").read_text, "its first launch hangs")
                builds = self.stat("program_builds") + self.stuck_compilers()
                self.arm("release")
                self.wait_until(lambda: self.stat("program_builds") >= builds, "they are built")
            finally:
                self.disarm("stuck_kernels")
            return running.result()

    def test_a_kernel_that_breaks_the_compiler_leaves_its_query_interpreted(self) -> None:
        self.start_faulty(with_text={"crashing_builds": "bitwise_xor(c"}, settings={TIER: "auto"})
        query = "SELECT sum(id # n) FROM facts"
        pinned = self.session({"pg_offload.device": "cpu", TIER: "interpreted"})
        answer = self.wait_until_on_device(pinned, query)
        forced = self.session({"pg_offload.device": "cpu"})

        def is_set_aside() -> bool:
            self.assertEqual(forced.execute(query), answer)
            return self.status("kernels_set_aside") == "1"

        self.wait_until(is_set_aside, "its kernel is set aside")
        self.assertEqual(tiers_of(forced, query), {"interpreted"})
