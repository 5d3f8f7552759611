"""The compute server needs a background worker slot."""

from harness.faults import QUERIES, FaultScenario
from harness.plans import OFFLOAD_NODE, explain
from harness.scenario import QUERY, Scenario, create_numbers


class WithoutWorkerSlots(FaultScenario):
    def test_auto_is_stock_and_forcing_names_the_setting(self) -> None:
        self.start_faulty(settings={"max_worker_processes": 0})
        for query, _, cache in QUERIES.values():
            lines = self.log_lines("LOG:  could not start the compute server")
            auto = self.eager_auto({"pg_offload.cache": cache})
            self.assertEqual(auto.execute(query), self.stock.execute(query))
            self.assertEqual(self.log_lines("LOG:  could not start the compute server"), lines + 1)
            self.assert_not_offloaded(auto, query)

            error = self.assert_fails(self.session(self.forced), query, "53400")
            self.assertIn("max_worker_processes", error.hint)


class WorkerSlots(Scenario):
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
