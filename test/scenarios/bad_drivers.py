"""A driver that computes wrongly, crashes, or seems absurdly fast or slow is not believed."""

from harness.faults import OCLGRIND, SCAN, FaultScenario
from harness.residency import STOCK
from harness.session import NULL
from harness.stored_speeds import restart_with_speeds

PROBLEMS = "SELECT problem FROM offload.devices"
# For each subject of a device's test, a name that the compiler gets wrong, and how.
MISTAKES = {
    "long loops": (
        "for",
        "(...) for (uint fuel = 0, once = 1; once; once = 0) "
        "for (__VA_ARGS__) if (++fuel > 65535) break; else",
    ),
    "64-bit integers": ("mul_hi", "(a, b) ((a >> 32) * (b >> 32))"),
    "barriers": ("barrier", "(fence)"),
    "atomics": ("atomic_or", "(word, bits) atomic_xor(word, bits)"),
    "text": ("min", "(a, b) max(a, b)"),
    "64-bit atomics": ("atom_add", "(word, amount) atom_xchg(word, amount)"),
    "doubles": ("sqrt", "(a) (double)(float)(1 / rsqrt(a))"),
}


class BadDrivers(FaultScenario):
    def test_a_device_that_gives_wrong_answers_makes_way_for_another_driver(self) -> None:
        macros = "".join(f"#undef {name}\n#define {name}{how}\n" for name, how in MISTAKES.values())
        self.start_faulty(
            with_text={"miscompiles": macros},
            environment=self.drivers(OCLGRIND),
            shares_programs=False,
        )
        problem = f"it gives wrong answers in a test of {', '.join(MISTAKES)}"
        self.assertEqual(self.stock.execute(PROBLEMS), [[problem], [NULL]])
        error = self.assert_fails(self.session({"pg_offload.device": "cpu0"}), SCAN, "42704")
        self.assertIn(problem, error.detail)

    def test_a_device_is_not_used_until_its_test_can_be_built(self) -> None:
        self.start_faulty("no_builds", environment=self.drivers())
        self.assertIn("its test could not be run", self.stock.value(PROBLEMS))
        self.assert_not_offloaded(self.eager_auto(), SCAN)
        self.disarm("no_builds")
        self.wait_until_on_device(self.session(self.forced), SCAN)

    def test_a_device_that_crashes_in_its_test_is_given_up(self) -> None:
        self.start_faulty(with_text={"crashing_kernel": "self_test"}, environment=self.drivers())
        self.assertIn("several crashes", self.stock.value(PROBLEMS))
        self.assertEqual(self.status("restarts"), "3")

    def test_a_kernel_that_crashes_a_compiler_is_set_aside_for_that_driver(self) -> None:
        self.start_faulty(with_text={"pci_buses": "12"}, environment=self.drivers(OCLGRIND))
        query = "SELECT n FROM kinds WHERE n # 1 = 4"
        self.arm("crashing_builds", "bitwise_xor")
        crashing = self.session({"pg_offload.device": "gpu1"})
        for _ in range(2):
            self.assertIn("set aside", self.assert_fails(crashing, query, "58000").text)
        self.assertEqual(self.status("(restarts, kernels_set_aside)"), "(0,1)")

        self.disarm("crashing_builds")
        self.wait_until_on_device(self.session({"pg_offload.device": "gpu0"}), query)

    def test_absurd_speeds_are_neither_kept_nor_believed(self) -> None:
        self.start_faulty(
            with_text={"skipped_kernel": "arithmetic"},
            environment=self.drivers(),
            shares_programs=False,
        )
        speed = "SELECT operations_per_ns FROM offload.devices"
        self.wait_until(
            lambda: self.log_lines("implausible") or self.stock.value(speed) != NULL,
            "the device has been measured",
        )
        self.assertEqual(self.stock.value(speed), NULL)
        self.disarm("skipped_kernel")
        self.wait_for_calibration()
        measured = float(self.stock.value(speed))

        restart_with_speeds(self.cluster, lambda old: (*old[:3], old[3] * 100_000, *old[4:]))
        self.stock = self.session(STOCK)
        self.wait_for_calibration()
        self.assertGreater(float(self.stock.value(speed)), measured / 50_000)
