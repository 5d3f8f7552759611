"""A backend's memory does not grow with the table that it scans."""

from harness.processes import resident_bytes
from harness.scenario import Scenario
from harness.session import Session

SMALL_ROWS = 2_000_000
LARGE_ROWS = 6_000_000


class BackendMemory(Scenario):
    def bytes_at_end_of_scan(self, session: Session, table: str, rows: int) -> int:
        """Measured with the scan still open, and every row a match."""
        query = f"SELECT id FROM {table} WHERE id > 0"
        self.assert_offloaded(session, query)
        session.execute(f"BEGIN; DECLARE scan NO SCROLL CURSOR FOR {query}; MOVE {rows - 1} scan")
        self.assertEqual(session.value("FETCH scan"), str(rows))
        size = resident_bytes(int(session.value("SELECT pg_backend_pid()")))
        session.execute("COMMIT")
        return size

    def test_a_table_three_times_the_size_takes_no_more(self) -> None:
        # Shared buffers count as resident too, once touched.
        cluster = self.start_cluster({"shared_buffers": "2MB", "pg_offload.cache": "off"})
        for table, rows in (("small", SMALL_ROWS), ("large", LARGE_ROWS)):
            cluster.execute(
                f"CREATE UNLOGGED TABLE {table} AS SELECT generate_series(1::int8, {rows}) AS id"
            )
        session = self.connect_forced(cluster)

        small = self.bytes_at_end_of_scan(session, "small", SMALL_ROWS)
        large = self.bytes_at_end_of_scan(session, "large", LARGE_ROWS)
        # Keeping even a row's offset on its page would take two bytes.
        self.assertLess(large - small, 2 * (LARGE_ROWS - SMALL_ROWS))
