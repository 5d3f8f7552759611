"""What `auto` and a forced device do when the device is there, absent, or has no driver."""

import tempfile
from pathlib import Path

from harness.history import EAGER_AUTO, SLOW_MATCH, create_labels, prevent_history
from harness.plans import NOT_BUILT, explain, fallbacks_in, runs_on_device
from harness.scenario import QUERY, Scenario, create_numbers

ROWS_WORTH_OFFLOADING = 300_000
EAGER = {**EAGER_AUTO, "cpu_operator_cost": 100}


class DeviceChoice(Scenario):
    def test_auto_comes_to_offload_a_large_table(self) -> None:
        cluster = self.start_cluster()
        cluster.execute(create_labels(60_000))
        query = f"SELECT count(*) FROM labels WHERE {SLOW_MATCH}"
        answer = cluster.execute(f"SET pg_offload.enabled = off; {query}")
        session = self.connect_auto(cluster)

        def has_offloaded() -> bool:
            self.assertEqual(session.execute(query), answer)
            return session.execute("SELECT 1 FROM offload.queries WHERE device_calls > 0") != []

        self.wait_until(has_offloaded, "auto offloads the query")

    def test_rows_that_seem_few_are_still_aggregated_on_the_device(self) -> None:
        cluster = self.start_cluster()
        create_numbers(cluster, 100_000)
        prevent_history(cluster)
        session = self.connect_in_shape(cluster, {**EAGER, "max_parallel_workers_per_gather": 0})
        session.execute("SELECT offload.prewarm('numbers')")
        # PostgreSQL expects one row, and one in eight passes.
        rows = "FROM numbers WHERE id % 2 = 1 AND id % 4 = 1 AND id % 8 = 1"
        count, scan = f"SELECT count(*) {rows}", f"SELECT {rows}"

        self.wait_until(lambda: runs_on_device(session, count, "OffloadAgg"), "it is counted")
        self.wait_until(lambda: runs_on_device(session, scan, "OffloadScan"), "it is scanned")
        for _ in range(10):
            self.assert_runs_on_device(session, count, "OffloadAgg")

    def test_a_join_is_stock_until_its_kernels_are_built(self) -> None:
        cluster = self.start_cluster({"max_parallel_workers_per_gather": 0}, shares_programs=False)
        create_numbers(cluster, 100_000)
        prevent_history(cluster)
        session = self.enterContext(cluster.connect(settings=EAGER))
        session.execute("TABLE offload.devices")
        # One inner side comes from a kernel and one is uploaded. A subquery's text is an argument.
        join = """
            SELECT count(*), sum(a.id) FROM numbers a JOIN numbers b USING (id)
            JOIN (SELECT DISTINCT ON (id) id FROM numbers) c ON c.id = a.id % 1000
            WHERE b.id % 2 = $1 AND (a.id > 0 OR (SELECT min(id)::text FROM numbers) = 'x')"""
        session.execute(f"PREPARE joined(int) AS {join}")
        query = "EXECUTE joined(1)"
        answer = cluster.execute(f"SET pg_offload.enabled = off; {join.replace('$1', '1')}")
        session.execute("SET plan_cache_mode = force_custom_plan")

        self.assertEqual(fallbacks_in(explain(session, query, "ANALYZE")), [NOT_BUILT])
        waits = "SELECT sum(fallbacks_not_built), sum(queries) FROM offload.stats"
        self.assertEqual(session.execute(waits), [["1", "0"]])
        self.assertEqual(session.execute(query), answer)
        self.wait_until(lambda: runs_on_device(session, query, "OffloadJoin"), "they are built")
        session.execute("SELECT offload.reset_stats()")
        self.assertEqual(session.execute(query), answer)
        self.assertEqual(session.execute(waits), [["0", "1"]])

        session.execute("SET plan_cache_mode = force_generic_plan")
        self.assertEqual(session.execute(query), answer)

    def test_an_absent_device_is_an_error_with_a_hint(self) -> None:
        cluster = self.start_cluster()
        create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)
        session.execute("SET pg_offload.device = gpu99")

        error = self.assert_fails(session, QUERY, "42704")
        self.assertEqual(error.text, 'OpenCL device "gpu99" is not available')
        self.assertNotEqual(error.hint, "")

    def test_without_a_driver_auto_is_stock_and_forcing_says_what_to_install(self) -> None:
        no_drivers = self.enterContext(tempfile.TemporaryDirectory())
        Path(no_drivers).chmod(0o755)
        environment = {"OCL_ICD_VENDORS": no_drivers, "OCL_ICD_FILENAMES": ""}
        cluster = self.start_cluster(environment=environment)
        answer = create_numbers(cluster, ROWS_WORTH_OFFLOADING)
        session = self.connect_auto(cluster)

        self.assertEqual(session.execute(QUERY), answer)
        self.assertEqual(session.messages, [])
        self.assertEqual(session.execute("SELECT id FROM offload.devices"), [])
        self.assert_not_offloaded(session, QUERY)
        reason = session.value(f"SELECT reason FROM offload.why('{QUERY}')")
        self.assertIn("no device is usable", reason)

        error = self.assert_fails(self.connect_forced(cluster), QUERY, "42704")
        self.assertRegex(error.hint, "(?i)install")
