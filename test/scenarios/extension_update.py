"""A database that has version 0.1 works with these files, before and after its update."""

from harness.plans import explain
from harness.scenario import QUERY, Scenario, create_numbers

FLOAT_SUM = "SELECT sum(id / 8::float8) FROM numbers"
MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_offload') ORDER BY 1"""


class ExtensionUpdate(Scenario):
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
        self.assertIn("OffloadAgg", explain(session, FLOAT_SUM))
        self.assertEqual(session.execute(FLOAT_SUM), total)
        self.assertEqual(session.execute(QUERY), answer)
        self.assertNotEqual(cluster.execute("TABLE usable"), [])

        updated = cluster.execute(MEMBERS)
        cluster.execute("DROP EXTENSION pg_offload CASCADE; CREATE EXTENSION pg_offload")
        self.assertEqual(cluster.execute(MEMBERS), updated)
