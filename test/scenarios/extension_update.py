"""A database that has version 0.1 works with these files, before and after its update."""

from harness.residency import STOCK
from harness.scenario import QUERY, Scenario, create_numbers

FLOAT_SUM = "SELECT sum(id / 8::float8) FROM numbers"
# The node that must run it, and a query whose rows have one order.
WHOLE_PLANS = [
    ("OffloadAgg", "SELECT id % 3, sum(id), avg(id) FROM numbers GROUP BY 1 ORDER BY 1"),
    ("OffloadTopN", "SELECT id FROM numbers ORDER BY id % 7 DESC, id LIMIT 5"),
    (
        "OffloadJoin",
        "SELECT a.id FROM numbers a JOIN (SELECT id % 9 AS id FROM numbers GROUP BY 1 "
        "HAVING count(*) > 333) b USING (id) ORDER BY 1",
    ),
]
MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_offload') ORDER BY 1"""


class ExtensionUpdate(Scenario):
    def test_whole_plans_run_before_and_after(self) -> None:
        cluster = self.start_cluster(create_extension=False)
        create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)
        stock = self.enterContext(cluster.connect(settings=STOCK))
        for statement, version in (
            ("CREATE EXTENSION pg_offload VERSION '0.1'", "0.1"),
            ("ALTER EXTENSION pg_offload UPDATE", "0.2"),
        ):
            stock.execute(statement)
            installed = "SELECT extversion FROM pg_extension WHERE extname = 'pg_offload'"
            self.assertEqual(stock.value(installed), version)
            for node, query in WHOLE_PLANS:
                with self.subTest(query, version=version):
                    self.assert_runs_on_device(session, query, node)
                    self.assertEqual(session.execute(query), stock.execute(query))
            stock.execute(
                "SET pg_offload.enabled = on; SET pg_offload.above_cost = 0; "
                f"{QUERY}; RESET pg_offload.enabled"
            )
            views = "SELECT viewname FROM pg_views WHERE schemaname = 'offload'"
            for [view] in stock.execute(views):
                is_empty = not stock.execute(f"TABLE offload.{view}")
                self.assertEqual(is_empty, view == "fill_progress", view)

    def test_from_0_1(self) -> None:
        cluster = self.start_cluster(create_extension=False)
        answer = create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)
        session.execute("CREATE EXTENSION pg_offload VERSION '0.1'")
        session.execute("CREATE VIEW usable AS SELECT id FROM offload.devices WHERE usable")
        total = [[str(3000 * 3001 / 16)]]

        self.assert_offloaded(session, QUERY)
        self.assertEqual(session.execute(QUERY), answer)
        self.assert_not_offloaded(session, FLOAT_SUM)
        self.assertEqual(session.execute(FLOAT_SUM), total)
        advice = session.value(f"SELECT advice FROM offload.why('{FLOAT_SUM}')")
        self.assertIn("ALTER EXTENSION pg_offload UPDATE", advice)

        cluster.execute(
            "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;"
            "ALTER EXTENSION pg_offload UPDATE"
        )
        session.execute("SET ROLE pg_read_all_data")
        self.assert_runs_on_device(session, FLOAT_SUM, "OffloadAgg")
        self.assertEqual(session.execute(FLOAT_SUM), total)
        self.assertEqual(session.execute(QUERY), answer)
        self.assertNotEqual(cluster.execute("TABLE usable"), [])

        updated = cluster.execute(MEMBERS)
        cluster.execute("DROP EXTENSION pg_offload CASCADE; CREATE EXTENSION pg_offload")
        self.assertEqual(cluster.execute(MEMBERS), updated)
