"""What stays resident when there is not room for everything."""

from typing import ClassVar

from harness.cluster import Settings
from harness.residency import SEGMENT_PAGES, CacheScenario, checked_scan

PAGES = 4 * SEGMENT_PAGES
# A segment of column n takes a little over 16 kB, so this is room for a table and a half.
BUDGET_KB = 105
BUDGETS = ("pg_offload.cache_size", "pg_offload.cpu_cache_size")


def query(table: str) -> str:
    return f"SELECT id FROM {table} WHERE n % 2 = 0"


class Budget(CacheScenario):
    settings: ClassVar[Settings] = {
        **dict.fromkeys(BUDGETS, BUDGET_KB),
        "max_parallel_workers_per_gather": 0,
    }

    def setUp(self) -> None:
        self.session = self.connect()
        for table in ("a", "b"):
            self.create(table, PAGES)

    def tearDown(self) -> None:
        self.session.execute("DROP TABLE IF EXISTS a, b, large; SELECT count(*) FROM offload.cache")

    def create(self, table: str, pages: int) -> None:
        self.session.execute(
            f"CREATE TABLE {table} (id int, n bigint, padding text) WITH (fillfactor = 10);"
            f"INSERT INTO {table} SELECT g, hashint8extended(g, 0), repeat('.', 300)"
            f" FROM generate_series(1, {2 * pages}) g; VACUUM ANALYZE {table}"
        )

    def resident_segments(self, *tables: str) -> list[float]:
        """Scans the tables in turn."""
        return [checked_scan(self.session, query(t))["resident"] / SEGMENT_PAGES for t in tables]

    def bytes_used(self) -> int:
        return int(self.session.value("SELECT coalesce(sum(bytes), 0) FROM offload.cache"))

    def set_budget(self, kilobytes: int) -> None:
        for name in BUDGETS:
            self.cluster.execute(f"ALTER SYSTEM SET {name} = {kilobytes}")
        self.cluster.execute("SELECT pg_reload_conf()")

    def test_a_table_over_budget_keeps_a_stable_part(self) -> None:
        self.create("large", 2 * PAGES)
        self.assertEqual(self.resident_segments("large", "large", "large", "large"), [0, 6, 6, 6])
        self.assertLessEqual(self.bytes_used(), BUDGET_KB * 1024)

    def test_tables_that_take_turns_do_not_push_each_other_out(self) -> None:
        self.assertEqual(self.resident_segments("a", "b"), [0, 0])
        self.assertEqual(self.resident_segments("a", "b", "a", "b"), [2, 4, 2, 4])
        # Once b has fallen out of use, a takes its room.
        self.assertEqual(self.resident_segments("a", "a", "a"), [2, 2, 4])

    def test_what_a_cursor_holds_is_not_evicted(self) -> None:
        self.assertEqual(self.resident_segments("a"), [0])
        answer = self.session.execute(query("a"))
        holder = self.connect_forced(self.cluster)
        holder.execute(f"BEGIN; DECLARE held CURSOR FOR {query('a')}")
        first = holder.execute("FETCH 1 FROM held")

        self.assertEqual(self.resident_segments("b", "b", "b"), [0, 2, 2])
        # Even this leaves the cursor its memory.
        self.session.execute("SELECT offload.evict('a')")
        self.assertEqual(self.resident_segments("b", "b"), [2, 2])
        self.assertEqual(first + holder.execute("FETCH ALL FROM held"), answer)
        holder.execute("COMMIT")
        self.wait_until(lambda: self.resident_segments("b") == [4], "b has the cursor's room")

    def frees_b(self, statements: str) -> bool:
        self.session.execute("DROP TABLE IF EXISTS b; SELECT offload.evict('a')")
        self.create("b", PAGES)
        self.assertEqual(self.resident_segments("a", "b"), [0, 0])
        # Table b was used last, so the next scan of a has no right to evict it.
        self.session.execute(statements)
        return self.resident_segments("a", "a") == [2, 4]

    def test_a_file_that_is_gone_gives_its_memory_back(self) -> None:
        look = "SELECT count(*) FROM offload.cache"
        self.assertFalse(self.frees_b(look))
        for statement in ("VACUUM FULL b", "TRUNCATE b", "DROP TABLE b"):
            self.assertTrue(self.frees_b(f"{statement}; {look}"), statement)
        self.wait_until(
            lambda: self.frees_b("DROP TABLE b; SELECT pg_sleep(2.1)"), "it is freed unasked"
        )

    def test_a_reload_changes_the_budget(self) -> None:
        def settles_at(*segments: int) -> None:
            self.wait_until(
                lambda: self.resident_segments("a", "b") == list(segments), f"{segments} are kept"
            )

        self.set_budget(2 * BUDGET_KB)
        settles_at(4, 4)
        self.set_budget(0)
        self.wait_until(lambda: self.bytes_used() == 0, "the cache is empty")
        self.assertEqual(self.resident_segments("a", "a"), [0, 0])
        self.set_budget(BUDGET_KB)
        self.wait_until(lambda: self.resident_segments("a") == [4], "the first budget is back")
