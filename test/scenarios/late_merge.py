"""A merge whose requests the compute server is slow to read."""

from harness.faults import FaultScenario
from harness.residency import create_table, scan_of

PAGES = 100


class LateMerge(FaultScenario):
    def test_it_brings_back_no_page_that_has_changed_meanwhile(self) -> None:
        self.start_faulty(settings=self.forced)
        create_table(self.stock, PAGES)
        scan_of(self.stock)

        def is_held_up() -> bool:
            (self.faults / "late_table").unlink(missing_ok=True)
            self.stock.execute("UPDATE t SET n = n WHERE id % 8 = 0")
            scan_of(self.stock)
            self.arm("late_table")
            # The server looks for merges every two seconds.
            self.stock.execute("SELECT pg_sleep(3)")
            return self.has_happened("late_table")

        self.wait_until(is_held_up, "a merge has begun")
        self.stock.execute("UPDATE t SET n = n + 1 WHERE id = 5")
        scan_of(self.stock)
        self.arm("release")
        workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_offload fill'"
        self.wait_until(lambda: self.stock.value(workers) == "0", "the merge has ended")
        self.assertIn("resident", scan_of(self.stock))
