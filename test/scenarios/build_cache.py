"""A join's build side is kept between queries, for as long as nothing that decides it changes."""

from harness.plans import explain
from harness.scenario import Scenario
from harness.session import Session

QUERY = """SELECT name, count(*), sum(amount) FROM sales JOIN shops ON shops.id = shop
           WHERE region = 1 GROUP BY 1 ORDER BY 1"""


class BuildCache(Scenario):
    def setUp(self) -> None:
        self.cluster = self.start_cluster()
        self.cluster.execute("""
            CREATE TABLE sales AS
            SELECT g % 50 AS shop, g AS amount FROM generate_series(1, 20000) g;
            CREATE TABLE shops AS
            SELECT g AS id, g % 4 AS region, g % 3 AS zone, 'shop ' || g AS name,
                   point(g, g) AS place
            FROM generate_series(1, 40) g;
            VACUUM FREEZE ANALYZE sales, shops""")
        self.session = self.connect_forced(self.cluster)

    def is_reused(self, query: str = QUERY, session: Session | None = None) -> bool:
        """Also checks the answer of the run after that."""
        session = session or self.session
        plan = self.assert_runs_on_device(session, query, "OffloadJoin")
        rows = session.execute(query)
        stock = f"SET pg_offload.enabled = off; {query}; RESET pg_offload.enabled"
        self.assertEqual(rows, session.execute(stock))
        return "Reused: true" in plan

    def keep(self, query: str = QUERY) -> None:
        self.wait_until(lambda: self.is_reused(query), "the build side is kept")

    def test_only_the_same_columns_and_constants_reuse_it(self) -> None:
        self.session.execute("SELECT offload.prewarm('shops', '{id,region,zone,name}')")
        self.keep()
        self.assertTrue(self.is_reused(session=self.connect_forced(self.cluster)))
        self.assertTrue(self.is_reused(QUERY.replace("count(*)", "max(amount)")))
        self.assertFalse(self.is_reused(QUERY.replace("region = 1", "region = 2")))
        self.assertFalse(self.is_reused(QUERY.replace("region = 1", "zone = 1")))

    def test_a_reused_one_counts_its_rows_and_finds_them_in_the_heap(self) -> None:
        query = """SELECT amount, place FROM sales JOIN shops ON shops.id = shop
                   WHERE region = 1 ORDER BY 1 LIMIT 30"""
        self.keep(query)
        self.assertRegex(explain(self.session, query, "ANALYZE"), r"on shops .*rows=10\b")

    def test_each_snapshot_sees_its_own_rows(self) -> None:
        self.keep()
        old = self.connect_forced(self.cluster)
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = old.execute(QUERY)
        for change in (
            "UPDATE shops SET name = 'renamed' WHERE id = 5",
            "DELETE FROM shops WHERE id = 9",
            "INSERT INTO shops VALUES (45, 1, 1, 'new')",
        ):
            self.session.execute(f"BEGIN; {change}")
            self.assertFalse(self.is_reused())
            self.session.execute("COMMIT")
            for _ in range(3):
                self.is_reused()
            self.assertEqual(old.execute(QUERY), before)
        old.execute("COMMIT")
        self.session.execute("VACUUM shops")
        self.keep()

    def test_a_write_frees_the_memory_of_the_one_before(self) -> None:
        def scratch_after(writes: int) -> int:
            for _ in range(writes):
                self.session.execute("UPDATE shops SET zone = zone WHERE id = 1")
                self.keep()
            return int(self.session.value("SELECT sum(scratch_bytes) FROM offload.memory"))

        few = scratch_after(3)
        self.assertLess(scratch_after(30), 2 * few)

    def test_neither_another_role_nor_row_security_reuses_it(self) -> None:
        self.keep()
        self.session.execute("CREATE ROLE reader; GRANT SELECT ON sales, shops TO reader")
        self.session.execute("SET ROLE reader")
        self.assertFalse(self.is_reused())
        self.keep()
        self.cluster.execute("""ALTER TABLE shops ENABLE ROW LEVEL SECURITY;
                                CREATE POLICY own ON shops USING (zone = 1)""")
        self.assertFalse(any(self.is_reused() for _ in range(4)))

    def test_neither_the_largest_scan_nor_rechecked_rows_are_kept(self) -> None:
        self.cluster.execute("""ALTER TABLE shops ADD rate numeric(6, 2) DEFAULT 2;
                                UPDATE shops SET rate = 'NaN' WHERE id = 5;
                                CREATE TABLE refunds AS SELECT generate_series(1, 19000) AS id;
                                VACUUM FREEZE ANALYZE shops, refunds""")
        with_nan = QUERY.replace("sum(amount)", "sum(amount * rate)")
        few_sales = "SELECT sum(amount) FROM sales JOIN refunds ON id = shop WHERE amount = 7"
        for query in (with_nan, few_sales):
            self.assertFalse(any(self.is_reused(query) for _ in range(4)), query)
