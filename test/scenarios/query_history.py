"""What `auto` remembers of a query, who may see it, and what it then chooses."""

import os
import re
import signal

from harness.faults import FaultScenario
from harness.history import AUTO, EAGER_AUTO, SLOW_MATCH, create_labels
from harness.plans import explain, fallbacks_in, is_offloaded, runs_on_device, shows_offload
from harness.session import Rows, Session, SqlError

SLOW = f"SELECT count(*) FROM labels WHERE {SLOW_MATCH}"
# PostgreSQL finds its rows through an index.
LOOKUP = f"{SLOW} AND id <"
STATEMENTS = {
    "shared_preload_libraries": "pg_stat_statements",
    "pg_stat_statements.track_planning": "on",
}


class History(FaultScenario):
    def setUp(self) -> None:
        self.start_faulty(settings=STATEMENTS)
        self.stock.execute(f"CREATE EXTENSION pg_stat_statements; {create_labels()}")
        self.answer = self.stock.execute(SLOW)
        self.wait_for_calibration()
        self.auto = self.session(AUTO)

    def shapes(self, columns: str) -> Rows:
        return self.stock.execute(f"SELECT {columns} FROM offload.queries ORDER BY 1")

    def device_calls(self) -> int:
        return sum(int(calls) for [calls] in self.shapes("device_calls"))

    def run_until_offloaded(self, session: Session, query: str = SLOW) -> None:
        before = self.device_calls()

        def has_offloaded() -> bool:
            self.assertEqual(session.execute(query), self.answer)
            return self.device_calls() > before + 2 and is_offloaded(session, query)

        self.wait_until(has_offloaded, f"this has settled on a device: {query}")

    def test_it_outlasts_a_restart_and_follows_the_table(self) -> None:
        self.run_until_offloaded(self.auto)
        self.assertEqual(self.shapes("choice <> 'stock', devices ? choice"), [["t", "t"]])
        known = self.shapes("shape, stock_calls, device_calls, saved_ms")
        self.cluster.restart()
        self.stock, auto = self.session({"pg_offload.enabled": "off"}), self.session(AUTO)
        self.assertEqual(self.shapes("shape, stock_calls, device_calls, saved_ms"), known)

        self.stock.execute("SELECT offload.reset_queries()")
        for change, bound, shapes in (
            ("", 5, 1),
            ("", 6, 1),
            ("INSERT INTO labels TABLE labels; VACUUM ANALYZE labels", 6, 2),
            ("CREATE INDEX ON labels (id)", 6, 3),
        ):
            self.stock.execute(change)
            auto.execute(f"SELECT label FROM labels WHERE id < {bound}")
            self.assertEqual(len(self.shapes("shape")), shapes, change)

    def test_a_scan_is_not_sure_to_run_its_subqueries(self) -> None:
        count = f"(SELECT count(*) FROM labels WHERE id = n AND {SLOW_MATCH})"
        for query in (f"SELECT {count} FROM kinds", f"SELECT 1 FROM kinds WHERE {count} > 0"):
            reason = f"SELECT min(reason) FROM offload.why($${query} ORDER BY 1 LIMIT 5$$)"
            self.assertIn("timed first", self.auto.value(reason))

    def test_each_role_has_its_own(self) -> None:
        self.stock.execute(
            "CREATE ROLE ann; CREATE ROLE bob; CREATE ROLE dba IN ROLE pg_read_all_stats;"
            "GRANT SELECT ON labels TO ann, bob; CREATE INDEX ON labels (id)"
        )
        ann, bob = (self.session({**AUTO, "enable_seqscan": "off"}) for _ in range(2))
        ann.execute("SET ROLE ann")
        bob.execute("SET ROLE bob")
        query = f"{LOOKUP} 99999"
        self.run_until_offloaded(ann, query)
        self.assert_not_offloaded(bob, query)
        self.assertIn("timed first", bob.value(f"SELECT min(reason) FROM offload.why($${query}$$)"))
        hers = self.shapes("*")
        bob.execute(query)
        self.assertIn(hers[0], self.shapes("*"))

        for role, owners in (("ann", ["ann"]), ("bob", ["bob"]), ("dba", ["ann", "bob"])):
            self.stock.execute(f"SET ROLE {role}")
            for source in ("queries", "list_queries()"):
                seen = self.stock.execute(f"SELECT DISTINCT userid::regrole FROM offload.{source}")
                self.assertCountEqual([owner for [owner] in seen], owners)
            self.assert_fails(self.stock, "SELECT offload.reset_queries()", "42501")

    def test_a_prepared_statement_moves_without_being_planned_at_each_run(self) -> None:
        self.auto.execute(f"PREPARE slow AS {SLOW}; SELECT pg_stat_statements_reset()")
        self.run_until_offloaded(self.auto, "EXECUTE slow")
        counts = """
            SELECT plans, calls, stock_calls + device_calls
            FROM offload.queries JOIN pg_stat_statements USING (userid, dbid, queryid)
            WHERE query LIKE 'PREPARE slow%' AND toplevel"""
        [[plans, calls, counted]] = self.stock.execute(counts)
        self.assertEqual(calls, counted)
        self.assertLessEqual(int(plans), 3)
        self.auto.execute("EXECUTE slow;" * 20)
        self.assertEqual(self.stock.execute(counts), [[plans, *2 * [str(int(calls) + 20)]]])

    def test_a_cursor_scrolls_and_knows_its_current_row(self) -> None:
        scan = f"SELECT id FROM labels WHERE {SLOW_MATCH}"
        script = f"""
            BEGIN; DECLARE scan SCROLL CURSOR FOR {scan};
            FETCH LAST FROM scan; FETCH BACKWARD 3 FROM scan; FETCH ABSOLUTE 7 FROM scan;
            DELETE FROM labels WHERE CURRENT OF scan RETURNING id, label;
            FETCH NEXT FROM scan; CLOSE scan; ROLLBACK"""
        self.answer = self.stock.execute(script)
        self.session(self.forced).execute(scan)

        def has_offloaded() -> bool:
            self.assertEqual(self.auto.execute(script), self.answer)
            return self.device_calls() > 0

        self.wait_until(has_offloaded, "the cursor has used a device")

    def test_a_scan_that_has_found_few_rows_does_without_workers(self) -> None:
        costs = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0}
        workers = {"max_parallel_workers_per_gather": 2, "min_parallel_table_scan_size": 20}
        auto = self.session({**EAGER_AUTO, **costs, **workers})
        # The planner expects each bound to keep thousands of rows.
        scan = "SELECT id FROM labels WHERE id % 10000 <"

        def launches(count: str, bound: int) -> bool:
            plan = explain(auto, f"{scan} {bound}", "ANALYZE")
            return shows_offload(plan) and re.search(f"Workers Launched: {count}", plan) is not None

        self.wait_until(lambda: launches("0", 2), "the scan runs without workers")
        self.assertTrue(runs_on_device(auto, f"{scan} 2"))
        self.assertTrue(launches("[1-9]", 9000), "other values get workers")

    def test_a_scan_that_has_found_few_rows_is_not_compiled(self) -> None:
        auto = self.session({**EAGER_AUTO, "jit": "on", "jit_above_cost": 10_000_000})
        if auto.value("SELECT pg_jit_available()") == "f":
            self.skipTest("this PostgreSQL was built without it")
        scan = "SELECT id FROM labels WHERE id % 10000 = 1"
        self.assertIn("JIT:", explain(auto, scan, "ANALYZE"))

        def runs_plainly() -> bool:
            plan = explain(auto, scan, "ANALYZE")
            return shows_offload(plan) and "JIT:" not in plan

        self.wait_until(runs_plainly, "the scan runs without the JIT")
        self.assertTrue(runs_on_device(auto, scan))

    def test_a_slow_device_is_dropped_and_then_left_alone(self) -> None:
        self.run_until_offloaded(self.auto)
        self.arm("stuck_kernels")
        plan = explain(self.auto, SLOW, "ANALYZE")
        self.assertEqual(fallbacks_in(plan), ["it was taking longer than PostgreSQL's own plan"])

        def has_given_up() -> bool:
            self.assertEqual(self.auto.execute(SLOW), self.answer)
            return self.shapes("choice") == [["stock"]]

        self.wait_until(has_given_up, "stock is the choice")
        self.assertEqual(self.shapes("fallbacks > 1"), [["t"]])
        self.assertEqual(self.log_lines("continues without device"), 0)
        self.disarm("stuck_kernels")

    def test_a_query_that_stock_wins_does_not_need_the_server(self) -> None:
        self.stock.execute("CREATE INDEX ON labels (id)")
        quick = f"{LOOKUP} 3"
        self.auto.execute(f"{quick};" * 20)
        server = int(self.status("pid"))
        answer = self.stock.execute(quick)

        # A stall can make stock seem slow enough for another look at the devices.
        def runs_without_server() -> bool:
            self.auto.execute(quick)
            newcomer = self.session({**AUTO, "statement_timeout": "2s"})
            os.kill(server, signal.SIGSTOP)
            try:
                return newcomer.execute(f"{quick};" * 3) == answer * 3
            except SqlError:
                return False
            finally:
                os.kill(server, signal.SIGCONT)

        self.wait_until(runs_without_server, "it runs while the server is stopped")

    def test_above_cost_and_why(self) -> None:
        def why(session: Session, query: str = SLOW) -> Rows:
            return session.execute(
                f"SELECT DISTINCT offloaded, reason FROM offload.why($query${query}$query$)"
            )

        eager = self.session(EAGER_AUTO)
        for bound in (-1, 1e30):
            eager.execute(f"SET pg_offload.above_cost = {bound}; {SLOW}")
            self.assert_not_offloaded(eager, SLOW)
            self.assertEqual(why(eager), [["f", "it costs less than pg_offload.above_cost"]])
        self.assertEqual(self.shapes("shape"), [])
        eager.execute("RESET pg_offload.above_cost")
        self.assert_offloaded(eager, SLOW)
        self.assertEqual(self.shapes("shape"), [], "neither EXPLAIN nor why is a run")

        def agrees_on_a_device() -> bool:
            [[offloaded, _]] = why(self.auto)
            self.assertEqual(offloaded == "t", is_offloaded(self.auto, SLOW))
            self.auto.execute(SLOW)
            return offloaded == "t" and self.device_calls() > 0

        self.wait_until(agrees_on_a_device, "both say that it is offloaded")

        self.stock.execute(
            "SELECT count(*) FROM labels WHERE id IN (1, 2) AND label LIKE 'a%' "
            "AND date '2020-01-01' + id > timestamp '2020-01-02' - interval '1 day' "
            "AND extract(year FROM date '2020-01-01' + id) > 5"
        )
        text = self.stock.value("SELECT query FROM pg_stat_statements WHERE query ~ 'extract[(]'")
        self.assertIn("interval $", text)
        self.assertIn("t", [offloaded for offloaded, _ in why(self.session(self.forced), text)])
