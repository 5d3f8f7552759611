"""No command queue writes a buffer that another is using, which OpenCL leaves undefined."""

from concurrent.futures import ThreadPoolExecutor

from harness.faults import QUERIES, FaultScenario
from harness.residency import EAGERLY_PARALLEL

ROUNDS = 15


class CommandQueues(FaultScenario):
    def test_fills_beside_scans_of_the_same_slab(self) -> None:
        self.start_faulty("shared_writes")
        (self.faults / "shared_writes").chmod(0o666)
        self.stock.execute("CREATE TABLE churned AS TABLE facts; VACUUM ANALYZE churned")

        def run(query: str, preparation: str) -> None:
            session = self.session(self.forced)
            session.execute(f"{EAGERLY_PARALLEL}; SET min_parallel_table_scan_size = 0")
            session.execute("SET max_parallel_workers_per_gather = 2")
            self.assert_runs_on_device(session, query, "Offload")
            for _ in range(ROUNDS):
                session.execute(preparation)
                self.assertEqual(session.execute(query), answers[query])

        work = {QUERIES[name][0]: "" for name in ("resident", "aggregate", "join")}
        refill = "SELECT offload.evict('churned')"
        work[QUERIES["join"][0].replace("facts", "churned")] = refill
        work[QUERIES["aggregate"][0].replace("facts", "churned")] = refill
        answers = {query: self.stock.execute(query) for query in work}
        with ThreadPoolExecutor(len(work)) as pool:
            list(pool.map(run, work, work.values()))
        self.assertEqual((self.faults / "shared_writes").read_text(), "")
