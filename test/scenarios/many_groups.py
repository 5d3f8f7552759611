"""`auto` offloads a grouping only if it has few enough groups, whatever PostgreSQL expects."""

import re

from harness.plans import explain
from harness.scenario import Scenario

ROWS, CUSTOMERS = 600_000, 12_007
TABLES = f"""
    CREATE TABLE sales AS SELECT customer, -customer AS account, g % 1009 AS item, g / 2 AS basket
    FROM generate_series(1, {ROWS}) g, abs(hashint4(g) % {CUSTOMERS}) customer;
    ALTER TABLE sales ALTER basket SET (n_distinct = {CUSTOMERS});
    CREATE TABLE parted (LIKE sales) PARTITION BY HASH (item);
    CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO parted TABLE sales;
    VACUUM ANALYZE sales, parted"""
FEW_GROUPS = "SELECT customer, account, count(*) FROM sales GROUP BY 1, 2"
MANY_GROUPS = [
    "SELECT customer, item, count(*) FROM sales GROUP BY 1, 2",
    "SELECT customer, item, count(*) FROM parted GROUP BY 1, 2",
    "SELECT customer, item + 1, count(*) FROM sales GROUP BY 1, 2",
    "SELECT basket, count(*) FROM sales GROUP BY 1",
    "SELECT count(DISTINCT basket) FROM sales",
]


class ManyGroups(Scenario):
    def test_groups_are_counted_where_statistics_mislead(self) -> None:
        cluster = self.start_cluster({"max_parallel_workers_per_gather": 0, "work_mem": "256MB"})
        cluster.execute(TABLES)
        auto = self.connect_in_shape(cluster, {"pg_offload.device": "auto"})
        forced = self.connect_forced(cluster)
        # So that neither a kernel nor a column is missing.
        for query in (FEW_GROUPS, *MANY_GROUPS):
            self.assertIn("OffloadAgg", explain(forced, query, "ANALYZE"))

        self.wait_until(lambda: "OffloadAgg" in explain(auto, FEW_GROUPS), "auto offloads it")
        [groups] = re.findall(r"OffloadAgg.* rows=(\d+)", explain(auto, FEW_GROUPS, "COSTS"))
        self.assertAlmostEqual(int(groups), CUSTOMERS, delta=CUSTOMERS / 5)
        for query in MANY_GROUPS:
            with self.subTest(query):
                self.assertNotIn("OffloadAgg", explain(auto, query))

    def test_no_page_is_sampled_where_that_would_harm(self) -> None:
        cluster = self.start_cluster()
        cluster.execute(f"{TABLES}; CREATE INDEX ON sales (customer, item)")
        auto, other = self.connect_auto(cluster), self.connect_auto(cluster)
        query = MANY_GROUPS[0]

        def pages_read_to_plan(sql: str) -> int:
            explain(auto, sql)
            return sum(map(int, re.findall(r"(?:hit|read)=(\d+)", explain(auto, sql, "BUFFERS"))))

        self.assertGreater(pages_read_to_plan(query), 40)
        self.assertLess(pages_read_to_plan(f"{query} ORDER BY 1, 2 LIMIT 5"), 10)

        other.execute("CREATE TEMPORARY TABLE own AS TABLE sales; ANALYZE own")
        schema = other.value("SELECT pg_my_temp_schema()::regnamespace")
        self.assertIn("on own", explain(auto, query.replace("sales", f"{schema}.own")))
