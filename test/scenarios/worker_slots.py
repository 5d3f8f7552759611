"""The compute server needs a background worker slot."""

from harness.plans import OFFLOAD_NODE, explain
from harness.scenario import QUERY, Scenario, create_numbers


class WorkerSlots(Scenario):
    def test_with_none_auto_is_stock_and_forcing_names_the_setting(self) -> None:
        cluster = self.start_cluster({"max_worker_processes": 0})
        answer = create_numbers(cluster, 2_000_000)

        session = self.connect_auto(cluster)
        self.assertEqual(session.execute(QUERY), answer)
        self.assert_not_offloaded(session, QUERY)

        error = self.assert_fails(self.connect_forced(cluster), QUERY, "53400")
        self.assertIn("max_worker_processes", f"{error.text} {error.detail} {error.hint}")

    def test_the_first_parallel_query_leaves_one_for_the_server(self) -> None:
        cluster = self.start_cluster(
            {
                "max_worker_processes": 2,
                "max_logical_replication_workers": 0,
                "max_parallel_workers_per_gather": 4,
                "min_parallel_table_scan_size": 0,
                "parallel_setup_cost": 0,
                "parallel_tuple_cost": 0,
                "pg_offload.cache": "off",
            }
        )
        answer = create_numbers(cluster, 500_000)
        session = self.connect_forced(cluster)

        self.assertEqual(session.execute(QUERY), answer)
        self.assertIn(f"Parallel {OFFLOAD_NODE}", explain(session, QUERY))
