"""Which device `auto` takes, where the GPU is far faster than the CPU but lies behind a link."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

from harness.faults import FaultScenario
from harness.history import prevent_history
from harness.plans import NOT_BUILT, devices_in, explain, fallbacks_in, shows_offload
from harness.scenario import create_numbers
from harness.session import Session
from harness.stored_speeds import restart_with_speeds

QUERY = "SELECT count(*) FROM numbers WHERE id > 7"
# The fields of DeviceSpeeds, in nanoseconds: about those of an H100 and of 16 cores.
GPU = (20_000, 1 / 2800, 1 / 25, 1 / 15_000, 1 / 400, 1 / 800, 1 / 60, True)
CPU = (20_000, 1 / 80, 0, 1 / 700, 1 / 3, 1 / 10, 1 / 1.5, True)
LINK = 2
CROWD = 8


def device_of(session: Session) -> str:
    plan = explain(session, QUERY)
    [device] = devices_in(plan) if shows_offload(plan) else ["stock"]
    return device


class UnequalDevices(FaultScenario):
    def replace_speeds(self) -> None:
        self.wait_for_calibration()
        restart_with_speeds(self.cluster, lambda measured: GPU if measured[LINK] > 0 else CPU)
        shown = self.cluster.execute("SELECT id, memory_gb_s::int FROM offload.devices")
        self.assertEqual(shown, [["gpu0", "2800"], ["cpu0", "80"]])

    def setUp(self) -> None:
        self.start_faulty(
            "small_gpu",
            settings={"max_parallel_workers_per_gather": 16},
            environment={**self.drivers(), "POCL_DEVICES": "pthread pthread"},
            shares_programs=False,
        )
        self.replace_speeds()
        create_numbers(self.cluster, 2_000_000)
        # The devices are not as fast as they seem, which measuring would find out.
        prevent_history(self.cluster)

    def test_a_first_run_goes_where_the_columns_are_or_else_to_the_gpu(self) -> None:
        auto = self.connect_auto(self.cluster)
        auto.execute("ALTER TABLE numbers SET (parallel_workers = 16)")

        # The first run waits for no build.
        self.assertEqual(fallbacks_in(explain(auto, QUERY, "ANALYZE")), [NOT_BUILT])

        # The link's time is hidden behind reading the heap.
        auto.execute("SELECT offload.evict('numbers')")
        self.assertEqual(device_of(auto), "gpu0")

        self.session({"pg_offload.device": "cpu"}).execute("SELECT offload.prewarm('numbers')")
        self.assertEqual(device_of(auto), "cpu0")
        self.session({"pg_offload.device": "gpu"}).execute("SELECT offload.prewarm('numbers')")
        self.assertEqual(device_of(auto), "gpu0")

    def test_devices_share_no_scan_that_one_of_them_would_get_whole(self) -> None:
        auto = self.connect_auto(self.cluster)
        auto.execute("ALTER TABLE numbers SET (parallel_workers = 16)")
        self.assertIn(" all=", explain(auto, QUERY, "COSTS ON"))
        self.session({"pg_offload.device": "gpu"}).execute("SELECT offload.prewarm('numbers')")
        plan = explain(auto, QUERY, "COSTS ON")
        self.assertIn("gpu0=", plan)
        self.assertNotIn(" all=", plan)

    def test_a_gpu_that_was_busy_when_it_was_measured_is_measured_again(self) -> None:
        busy = (25_000_000, *GPU[1:])
        restart_with_speeds(self.cluster, lambda old: busy if old[LINK] > 0 else CPU)
        gpu = self.session({"pg_offload.device": "gpu"})
        launch = "SELECT launch_us FROM offload.devices WHERE id = 'gpu0'"
        self.assertEqual(float(gpu.value(launch)), 25_000)
        gpu.execute("CREATE TABLE few AS SELECT generate_series(1, 100) AS id")

        def is_corrected() -> bool:
            gpu.execute("SELECT count(*) FROM few WHERE id > 7")
            return float(gpu.value(launch)) < 25_000

        self.wait_until(is_corrected, "the GPU is measured again")

    def test_a_queue_at_the_gpu_sends_no_query_to_the_cpu_device(self) -> None:
        for device in ("cpu", "gpu"):
            self.session({"pg_offload.device": device}).execute(QUERY)
        auto = self.session({"pg_offload.device": "auto", "cpu_operator_cost": 100})

        def costs() -> dict[str, float]:
            plan = explain(auto, QUERY, "COSTS ON")
            return {name: float(cost) for name, cost in re.findall(r"(.pu0)=([\d.]+)", plan)}

        def keep_busy(session: Session) -> None:
            while not is_over.is_set():
                session.execute("SELECT count(*) FROM numbers WHERE sin(id) > cos(id)")

        self.wait_until(lambda: (now := costs())["gpu0"] < now["cpu0"], "the kernel is built")
        idle = costs()
        is_over = threading.Event()
        crowd = [self.session({"pg_offload.device": "gpu"}) for _ in range(CROWD)]
        with ThreadPoolExecutor(CROWD) as pool:
            clients = pool.map(keep_busy, crowd)
            try:
                self.wait_until(lambda: costs()["gpu0"] > 2 * idle["cpu0"], "the GPU has a queue")
                self.assertEqual(device_of(auto), "gpu0")
            finally:
                is_over.set()
            list(clients)
