"""Devices that this machine may not have, played by PoCL."""

from harness.faults import OCLGRIND, QUERIES, SCAN, FaultScenario
from harness.plans import explain
from harness.residency import SEGMENT_PAGES, checked_scan
from harness.session import NULL, SqlError


class DeviceKinds(FaultScenario):
    def wait_for_devices(self, columns: str, expected: list[list[str]]) -> None:
        def are_listed() -> bool:
            try:
                return self.stock.execute(f"SELECT {columns} FROM offload.devices") == expected
            except SqlError:
                return False

        self.wait_until(are_listed, f"the devices are {expected}")

    def test_a_small_gpu_beside_the_cpu(self) -> None:
        self.start_faulty(
            "small_gpu",
            settings={"pg_offload.cache_size": "1MB", "pg_offload.overflow_size": 0},
            environment={**self.drivers(), "POCL_DEVICES": "pthread pthread"},
        )
        self.wait_for_calibration()
        self.wait_for_devices("id, link_gb_s > 0", [["gpu0", "t"], ["cpu0", NULL]])
        gpu = self.session({"pg_offload.device": "gpu"})
        for query, node, _ in QUERIES.values():
            self.wait_until_on_device(gpu, query, node)

        self.assertRegex(
            explain(self.eager_auto(), SCAN, "COSTS"),
            r"Device Costs: gpu0=\S+ cpu0=\S+ stock=\S+\s+Device Choice: estimated",
        )

        # What the GPU has no room for stays on the CPU device.
        pages = 6 * SEGMENT_PAGES
        self.stock.execute(
            "CREATE TABLE large (id int, padding text) WITH (fillfactor = 10);"
            "INSERT INTO large SELECT g, lpad(g::text, 300, '.') "
            f"FROM generate_series(1, {2 * pages}) g;"
            "VACUUM ANALYZE large"
        )
        both = self.session({"pg_offload.device": "all", "pg_offload.enabled": "off"})
        query = "SELECT id FROM large WHERE padding LIKE '%7'"
        # The GPU goes first, since `all` gives none to a device that was measured to be slow.
        for _ in range(2):
            gpu.execute(query)
        scans = [checked_scan(both, query) for _ in range(3)]
        self.assertEqual(scans[-1], {"resident": pages})
        holders = "SELECT device FROM offload.cache WHERE table_name = 'large'::regclass ORDER BY 1"
        self.assertEqual(self.stock.execute(holders), [["cpu0"], ["gpu0"]])

        self.reload("allowed_devices", "cpu")
        self.wait_for_devices("usable", [["f"], ["t"]])
        self.reload("cpu_threads", "1")
        self.wait_for_devices("compute_units", [["1"], ["1"]])
        self.assertIn(
            "allowed_devices",
            self.assert_fails(self.session({"pg_offload.device": "gpu"}), SCAN, "42704").detail,
        )

    def test_a_device_without_doubles_or_long_atomics_gets_what_it_can_do(self) -> None:
        self.start_faulty(
            "no_cl_khr_fp64", "no_cl_khr_int64_base_atomics", environment=self.drivers()
        )
        session = self.session({"pg_offload.device": "cpu"})
        self.wait_until_on_device(session, "SELECT id FROM facts WHERE n = 5")
        self.assert_not_offloaded(session, "SELECT id FROM facts WHERE sqrt(n) > 5")
        for query, node, _ in (QUERIES["aggregate"], QUERIES["join"]):
            self.assertNotIn(node, explain(session, query))

    def test_one_processor_on_two_platforms_counts_once(self) -> None:
        self.start_faulty(environment=self.drivers(OCLGRIND))
        self.wait_for_devices("problem", [[NULL], ["it is the same processor as cpu0"]])

    def test_one_gpu_on_two_platforms_counts_once_and_two_alike_count_twice(self) -> None:
        self.start_faulty(
            with_text={"pci_buses": "122"},
            environment={**self.drivers(OCLGRIND), "POCL_DEVICES": "pthread pthread"},
        )
        self.assertEqual(
            self.stock.execute("SELECT id, problem FROM offload.devices"),
            [["gpu0", NULL], ["gpu1", NULL], ["gpu2", "it is the same GPU as gpu1"]],
        )
