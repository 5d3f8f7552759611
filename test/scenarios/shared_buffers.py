"""A scan of the heap leaves shared buffers and their statistics as a sequential scan does."""

from harness.plans import runs_on_device
from harness.scenario import Scenario

QUERY = "SELECT sum(id) FROM wide WHERE id % 7 = 0"
USAGE = """
    SELECT usagecount, count(*) FROM pg_buffercache
    WHERE relfilenode = pg_relation_filenode('wide') AND relforknumber = 0 GROUP BY 1"""
READS = "SELECT pg_stat_get_xact_blocks_fetched('wide'::regclass)"


class SharedBuffers(Scenario):
    def check_scans(self, rows: int, usage_counts: list[int]) -> None:
        settings = {"shared_buffers": "32MB", "autovacuum": "off", "pg_offload.cache": "off"}
        cluster = self.start_cluster({**settings, "max_parallel_workers_per_gather": 0})
        cluster.execute(f"""
            CREATE EXTENSION pg_buffercache; CREATE EXTENSION pg_prewarm;
            CREATE TABLE wide WITH (fillfactor = 10) AS
            SELECT g AS id, repeat('-', 600) FROM generate_series(1, {rows}) g;
            VACUUM FREEZE ANALYZE wide""")
        cluster.restart()
        session = self.connect_forced(cluster)
        self.assert_offloaded(session, QUERY)
        pages = int(session.value("SELECT pg_prewarm('wide')"))
        session.execute("BEGIN")
        for count in usage_counts:
            before = int(session.value(READS))
            self.assertEqual(int(session.value(QUERY)), sum(range(0, rows + 1, 7)))
            self.assertGreaterEqual(int(session.value(READS)) - before, pages)
            self.assertEqual(session.execute(USAGE), [[str(count), str(pages)]])
        # This comes last, since it is one more scan.
        self.assertTrue(runs_on_device(session, QUERY))

    def test_a_small_table_gains_a_use_at_each_scan(self) -> None:
        self.check_scans(500, [2, 3, 4, 5, 5])

    def test_a_large_table_gains_none(self) -> None:
        self.check_scans(2000, [1, 1])
