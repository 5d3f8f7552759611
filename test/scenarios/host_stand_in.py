"""What `auto` runs on the host until a kernel is built."""

import re
from concurrent.futures import ThreadPoolExecutor

from harness.faults import FaultScenario
from harness.plans import NOT_BUILT, devices_in, explain, fallbacks_in
from harness.residency import EAGERLY_PARALLEL, SEGMENT_PAGES, STOCK

WORKERS = 3
PAGES = 9 * SEGMENT_PAGES + 5
# A process waits at its first row of the first segment while `gate` is locked.
GATED_TABLE = f"""
    CALL create_sparse_table('large', {PAGES}); CREATE TABLE gate ();
    CREATE FUNCTION gated(id int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE COST 10000 AS $$
    BEGIN
        IF id <= {2 * SEGMENT_PAGES} THEN PERFORM FROM gate; END IF;
        RETURN id;
    END $$"""
QUERY = "SELECT gated(id) FROM large WHERE n % 10 <> 3"
AT_THE_GATE = "SELECT count(*) FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted"


class HostStandIn(FaultScenario):
    def test_workers_share_a_segment_and_then_go_on_with_the_device(self) -> None:
        self.start_faulty(
            settings={"max_parallel_workers_per_gather": WORKERS}, shares_programs=False
        )
        self.stock.execute(GATED_TABLE)
        self.wait_for_calibration()
        keeper, forced = self.session(STOCK), self.session(self.forced)
        auto = self.eager_auto({"cpu_operator_cost": 1})
        auto.execute(EAGERLY_PARALLEL)
        auto.execute("SET parallel_leader_participation = off")
        auto.execute("SET min_parallel_table_scan_size = 0")

        self.arm("slow_build")
        keeper.execute("BEGIN; LOCK gate")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(explain, auto, f"CREATE TABLE found AS {QUERY}", "ANALYZE")
            self.wait_until(
                lambda: self.stock.value(AT_THE_GATE) == str(WORKERS),
                "every worker has rows of the first segment",
            )
            self.arm("release")
            forced.execute("SET pg_offload.cache = off; " + QUERY.replace("gated(id)", "id"))
            keeper.execute("COMMIT")
            plan = running.result()

        [on_host] = re.findall(r"Rows Evaluated Without Device: (\d+)", plan)
        [streamed] = re.findall(r"Pages Streamed: (\d+)", plan)
        self.assertGreater(int(streamed), 0)
        self.assertEqual(int(on_host) + 2 * int(streamed), 2 * PAGES)
        self.assertEqual(
            self.stock.execute("TABLE found ORDER BY 1"), self.stock.execute(f"{QUERY} ORDER BY 1")
        )

    def test_a_grouping_is_stock_until_its_kernels_are_built(self) -> None:
        self.start_faulty(shares_programs=False)
        self.wait_for_calibration()
        auto = self.eager_auto({"pg_offload.cache": "off"})
        grouping = "SELECT n, count(*) FROM facts GROUP BY 1 ORDER BY 1"
        first_run = explain(auto, grouping, "ANALYZE")
        self.assertEqual((fallbacks_in(first_run), devices_in(first_run)), ([NOT_BUILT], []))
        self.wait_until_on_device(auto, grouping, "OffloadAgg")
