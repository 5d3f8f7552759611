"""Groupings with far more groups than PostgreSQL expects, and which of them `auto` offloads."""

import re

from harness.cluster import Settings
from harness.history import prevent_history
from harness.plans import explain, is_offloaded
from harness.residency import STOCK
from harness.scenario import Scenario

SETTINGS: Settings = {"max_parallel_workers_per_gather": 0, "work_mem": "256MB"}
ROWS, CUSTOMERS = 600_000, 12_007
TABLES = f"""
    CREATE TABLE sales AS SELECT g AS id, customer, g % 1009 AS item, g / 2 AS basket
    FROM generate_series(1, {ROWS}) g, abs(hashint4(g) % {CUSTOMERS}) customer;
    ALTER TABLE sales ALTER basket SET (n_distinct = {CUSTOMERS});
    CREATE TABLE parted (LIKE sales) PARTITION BY HASH (item);
    CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO parted TABLE sales;
    VACUUM ANALYZE sales, parted"""
FEW_GROUPS = "SELECT customer, count(*) FROM sales GROUP BY 1"
MANY_GROUPS = [
    "SELECT customer, item, count(*) FROM sales GROUP BY 1, 2",
    "SELECT customer, item, count(*) FROM parted GROUP BY 1, 2",
    "SELECT customer, item + 1, count(*) FROM sales GROUP BY 1, 2",
    "SELECT basket, count(*) FROM sales GROUP BY 1",
    "SELECT count(DISTINCT basket) FROM sales",
]


class ManyGroups(Scenario):
    def test_groups_are_final_on_the_device_where_statistics_mislead(self) -> None:
        cluster = self.start_cluster(SETTINGS)
        cluster.execute(TABLES)
        forced = self.connect_forced(cluster)
        stock = self.enterContext(cluster.connect(settings=STOCK))
        for groups in MANY_GROUPS:
            with self.subTest(groups):
                plan = self.assert_runs_on_device(forced, groups, "OffloadAgg")
                self.assertIn("OffloadAgg", plan.splitlines()[0])
                self.assertEqual(set(re.findall(r"Rows Rechecked: (\d+)", plan)), {"0"})
                digest = f"SELECT count(*), sum(hashtext(g::text)) FROM ({groups} OFFSET 0) g"
                self.assertEqual(forced.execute(digest), stock.execute(digest))

    def test_auto_offloads_few_groups_and_not_one_for_each_row(self) -> None:
        cluster = self.start_cluster(SETTINGS)
        cluster.execute(TABLES)
        prevent_history(cluster)
        auto = self.connect_in_shape(cluster, {"pg_offload.device": "auto"})
        auto.execute("SELECT offload.prewarm('sales')")
        self.wait_until(lambda: is_offloaded(auto, FEW_GROUPS), "auto offloads it")
        self.assert_not_offloaded(auto, "SELECT id, count(*) FROM sales GROUP BY 1")

    def test_planning_reads_none_of_the_table(self) -> None:
        cluster = self.start_cluster()
        cluster.execute(f"{TABLES}; CREATE INDEX ON sales (customer, item)")
        auto, other = self.connect_auto(cluster), self.connect_auto(cluster)
        query = MANY_GROUPS[0]

        def pages_read_to_plan(sql: str) -> int:
            explain(auto, sql)
            return sum(map(int, re.findall(r"(?:hit|read)=(\d+)", explain(auto, sql, "BUFFERS"))))

        self.assertLess(pages_read_to_plan(query), 10)
        self.assertLess(pages_read_to_plan(f"{query} ORDER BY 1, 2 LIMIT 5"), 10)

        other.execute("CREATE TEMPORARY TABLE own AS TABLE sales; ANALYZE own")
        schema = other.value("SELECT pg_my_temp_schema()::regnamespace")
        self.assertIn("on own", explain(auto, query.replace("sales", f"{schema}.own")))
