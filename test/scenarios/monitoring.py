"""What a DBA sees of offloaded queries, and how `auto` and exclusions treat a table."""

from harness.faults import SCAN, FaultScenario
from harness.processes import compute_servers


class Monitoring(FaultScenario):
    def setUp(self) -> None:
        self.start_faulty()

    def test_statistics(self) -> None:
        forced = self.session(self.forced)
        self.wait_until_on_device(forced, SCAN)
        flush = "SELECT pg_stat_force_next_flush()"
        counts = "SELECT seq_scan, seq_tup_read FROM pg_stat_user_tables WHERE relname = 'facts'"
        for session in (self.stock, forced):
            session.execute(flush)
        self.stock.execute("SELECT offload.reset_stats(), pg_stat_reset(), offload.evict('facts')")
        self.assertEqual(self.stat("queries + rows"), 0)

        forced.execute(f"{SCAN}; {SCAN}; {flush}")
        self.assertEqual(self.stock.execute(counts), [["2", "10000"]])
        for column, count in (
            ("queries", 2),
            ("rows", 10000),
            ("program_hits", 2),
            ("rechecks", 0),
        ):
            self.assertEqual(self.stat(column), count, column)
        self.assertGreater(self.stat("least(bytes_in, bytes_out)"), 0)
        self.assertEqual(self.status("least(memory_bytes, cache_bytes) > 0"), "t")

        forced.execute("SET ROLE pg_monitor; SELECT FROM offload.stats, offload.status()")
        self.assert_fails(forced, "SELECT offload.reset_stats()", "42501")

    def test_a_table_can_be_excluded(self) -> None:
        forced = self.session(self.forced)
        forced.execute("SET pg_offload.uncached_tables = 'other, public.facts'")
        self.wait_until_on_device(forced, SCAN)
        self.assertEqual(forced.execute("TABLE offload.cache"), [])
        forced.execute("SET pg_offload.excluded_tables = 'facts'")
        self.assertIn("excluded_tables", forced.value(f"SELECT reason FROM offload.why('{SCAN}')"))
        self.assert_not_offloaded(forced, SCAN)

    def test_a_point_lookup_never_starts_the_server(self) -> None:
        self.stock.execute("CREATE INDEX ON facts (id); CREATE INDEX ON kinds (n)")
        self.cluster.restart()
        auto = self.session({"pg_offload.device": "auto"})
        auto.execute(
            "SELECT * FROM facts JOIN kinds USING (n) WHERE id = 7 ORDER BY family LIMIT 1"
        )
        auto.execute("SELECT count(*) FROM facts WHERE id = 7; UPDATE facts SET n = 1 WHERE id = 7")
        supervisors = "SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'pg_offload%'"
        self.assertEqual(auto.value(supervisors), "0")
        self.assertEqual(compute_servers(self.cluster), [])
