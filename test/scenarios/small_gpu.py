"""More data than the GPU holds: columns overflow to the host, and steps run in passes."""

import re

from harness.cluster import Settings
from harness.faults import FaultScenario
from harness.residency import checked_scan

MEGABYTE = 1 << 20
ROWS = 600_000
# From PostgreSQL 16 on, CREATE TABLE AS leaves empty pages at the end, which are never resident.
TABLES = f"""
    CREATE TABLE sales (id int, a bigint, b bigint, other int, price numeric(7,2), name text);
    INSERT INTO sales
    SELECT g AS id, hashint8extended(g, 0) AS a, hashint8extended(g, 1) AS b,
           nullif(g * 7 % {ROWS}, 21) AS other,
           CASE WHEN g % 50000 = 0 THEN 'NaN' ELSE g % 1000 / 4.0 END::numeric(7,2) AS price,
           md5((g / 2)::text) AS name
    FROM generate_series(1, {ROWS}) g;
    ANALYZE sales"""
SUMS = "SELECT count(*), max(a), min(b), max(name) FROM sales WHERE a % 3 <> b % 3"
IN_PASSES = [
    "SELECT a, count(*), sum(price), max(b) FROM sales GROUP BY 1 HAVING a % 1000 = 0 OR"
    " sum(price) > 999",
    "SELECT name, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20",
    "SELECT price, other, count(*) FROM sales GROUP BY 1, 2",
    "SELECT count(DISTINCT name) FROM sales",
    "SELECT x.id % 9, sum(y.price), max(y.a), min(y.name), max(x.name) FROM sales x JOIN"
    " sales y ON y.id = x.other GROUP BY 1",
    "SELECT count(y.a), max(y.name), sum(x.price) FROM sales x LEFT JOIN sales y ON y.other"
    " = x.id AND x.price > 9",
    "SELECT id FROM sales x WHERE NOT EXISTS (SELECT FROM sales y WHERE y.name = x.name AND"
    " y.a > x.a - 99 AND y.b <> x.b AND y.price < 249)",
    "SELECT y.a / 2, max(y.name), min(x.name) FROM sales x JOIN sales y ON y.id = x.other"
    " GROUP BY 1 HAVING min(y.b) % 999 = 0",
]


class SmallGpu(FaultScenario):
    def start(self, settings: Settings) -> None:
        self.start_faulty("small_gpu", settings={"work_mem": "64MB", **settings})
        self.stock.execute(TABLES)
        self.gpu = self.session({"pg_offload.device": "gpu"})

    def memory(self, column: str) -> float:
        return (
            int(self.stock.value(f"SELECT {column} FROM offload.memory WHERE device = 'gpu0'"))
            / MEGABYTE
        )

    def assert_answer(self, query: str, shown: str, order: str = "") -> str:
        plan = self.assert_runs_on_device(self.gpu, query, shown)
        digest = f"SELECT count(*), md5(string_agg(q::text, '' {order})) FROM ({query} OFFSET 0) q"
        self.assertEqual(self.gpu.execute(digest), self.stock.execute(digest))
        self.assertLessEqual(
            self.memory("cache_bytes + scratch_bytes"), self.memory("budget_bytes")
        )
        return plan

    def assert_all_resident(self) -> None:
        self.assertEqual(checked_scan(self.gpu, SUMS)["streamed"], 0)

    def test_columns_overflow_to_the_host_and_follow_the_budgets(self) -> None:
        self.start({"pg_offload.cache_size": "8MB"})
        checked_scan(self.gpu, SUMS)
        self.assert_all_resident()
        self.assertGreater(self.memory("overflow_bytes"), 8)
        self.assertLessEqual(self.memory("cache_bytes"), 8)
        self.stock.execute("UPDATE sales SET a = 5 WHERE id % 100000 = 0")
        self.assertLess(checked_scan(self.gpu, SUMS)["streamed"], 20)

        def has_moved_to_device() -> bool:
            self.assert_all_resident()
            return self.memory("overflow_bytes") == 0

        self.reload("cache_size", "100MB")
        self.wait_until(has_moved_to_device, "the GPU has all the columns")
        self.reload("cache_size", "1MB")
        self.wait_until(lambda: self.memory("cache_bytes") <= 1, "the host has them")
        self.assert_all_resident()
        self.reload("overflow_size", "0")
        self.wait_until(lambda: self.memory("overflow_bytes") == 0, "they are evicted")
        self.assertGreater(checked_scan(self.gpu, SUMS)["streamed"], 0)

    def test_columns_make_way_for_intermediate_results(self) -> None:
        self.start({"pg_offload.gpu_memory": "100MB"})
        self.gpu.execute("SELECT offload.prewarm('sales')")
        self.assertEqual(self.memory("overflow_bytes"), 0)
        self.assert_answer(IN_PASSES[0], "Pages Streamed: 0", "ORDER BY q")
        self.assertGreater(self.memory("overflow_bytes"), 0)

    def test_groups_and_joins_run_in_passes(self) -> None:
        self.start({"pg_offload.gpu_memory": "32MB"})
        for query in IN_PASSES:
            with self.subTest(query):
                self.assert_answer(query, "Passes: ", "ORDER BY q::text")

    def test_a_sorted_result_leaves_in_runs(self) -> None:
        self.start({"pg_offload.gpu_memory": "100MB"})
        plan = self.assert_answer(
            "SELECT id, name FROM sales ORDER BY price DESC, a", "OffloadSort"
        )
        self.assertGreater(int(*re.findall(r"Sorted Runs: (\d+)", plan)), 1)
        self.assertIn("Rows Sorted on Host: 12\n", plan)
        # These texts are far longer than a run allows for.
        self.stock.execute(
            "CREATE TABLE long AS SELECT a, repeat(name, 20) AS note FROM sales WHERE id <"
            " 150000; ANALYZE long"
        )
        self.assert_answer("SELECT note FROM long ORDER BY a", "Rows Sorted on Host: 0")

    def test_a_streaming_scan_needs_no_memory_of_the_budget(self) -> None:
        self.start({"pg_offload.gpu_memory": "64kB"})
        query = "SELECT id FROM sales WHERE a % 1000 = b % 1000"
        self.gpu.execute(query)
        self.assert_runs_on_device(self.gpu, query, "Pages Streamed: 0")
        self.assertEqual(self.gpu.execute(query), self.stock.execute(query))
