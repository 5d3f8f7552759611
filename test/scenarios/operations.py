"""Dumps, upgrades, removal, and the extensions that servers usually have."""

import subprocess

from harness.cluster import Cluster, pg_config
from harness.plans import OFFLOAD_NODE
from harness.scenario import QUERY, Scenario, create_numbers


class Operations(Scenario):
    def assert_works(
        self, cluster: Cluster, answer: list[list[str]], database: str = "postgres"
    ) -> None:
        session = self.connect_forced(cluster, database)
        self.assert_offloaded(session, QUERY)
        self.assertEqual(session.execute(QUERY), answer)

    def test_dump_and_restore(self) -> None:
        cluster = self.start_cluster()
        answer = create_numbers(cluster, 3000)
        cluster.execute("CREATE DATABASE copy")
        forced = cluster.client_environment(settings=self.forced)
        dump = subprocess.check_output(["pg_dump", "--format=custom"], env=forced)
        subprocess.run(
            ["pg_restore", "--exit-on-error", "--dbname=copy"], input=dump, env=forced, check=True
        )
        self.assert_works(cluster, answer, "copy")

    def test_a_base_backup_is_a_standby_that_offloads(self) -> None:
        primary = self.start_cluster()
        answer = create_numbers(primary, 3000)
        self.assert_works(primary, answer)
        standby = self.enterContext(Cluster(primary=primary))
        self.assertNotIn("skipping special file", primary.log.read_text())
        self.assert_works(standby, answer)

    def test_upgrade(self) -> None:
        old, new = self.start_cluster(), self.start_cluster(create_extension=False)
        answer = create_numbers(old, 3000)
        self.assert_works(old, answer)
        old.stop()
        new.stop()
        programs = pg_config("--bindir")
        new.run_as_owner(
            "pg_upgrade",
            "--username=postgres",
            "--no-sync",
            f"--socketdir={new.folder}",
            f"--old-bindir={programs}",
            f"--old-datadir={old.data}",
            f"--new-datadir={new.data}",
        )
        new.start()
        self.assert_works(new, answer)

    def test_removal_in_the_documented_order(self) -> None:
        cluster = self.start_cluster({"session_preload_libraries": ""})
        library = cluster.folder / "pg_offload.so"
        library.symlink_to(pg_config("--pkglibdir") / library.name)
        cluster.execute(f"ALTER DATABASE postgres SET session_preload_libraries = '{library}'")
        answer = create_numbers(cluster, 3000)
        survivor = self.connect_auto(cluster)
        survivor.execute(
            "ALTER DATABASE postgres RESET session_preload_libraries; DROP EXTENSION pg_offload"
        )
        library.unlink()
        self.assertEqual(cluster.execute(QUERY), answer)
        survivor.execute("SET pg_offload.device = 'all'")
        self.assert_not_offloaded(survivor, QUERY)
        self.assertEqual(survivor.execute(QUERY), answer)

    def test_other_extensions_see_offloaded_queries_in_either_order(self) -> None:
        others = "pg_stat_statements,auto_explain"
        cluster = self.start_cluster(
            {"auto_explain.log_min_duration": 0, "auto_explain.log_analyze": "on"}
        )
        answer = create_numbers(cluster, 3000)
        for runs, libraries in enumerate((f"pg_offload,{others}", f"{others},pg_offload"), 1):
            cluster.restart({"shared_preload_libraries": libraries})
            cluster.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
            session = self.connect_forced(cluster)
            self.assertEqual(session.execute(QUERY), answer)
            self.assertEqual(cluster.log.read_text().count(OFFLOAD_NODE), runs)
            counted = (
                "SELECT rows FROM pg_stat_statements WHERE query LIKE 'SELECT id FROM numbers%'"
            )
            self.assertEqual(
                cluster.execute(f"SET pg_offload.enabled = off; {counted}"),
                [[str(runs * len(answer))]],
            )

    def test_postgresql_s_own_compiler(self) -> None:
        cluster = self.start_cluster({"jit": "on", "jit_above_cost": 0, "jit_inline_above_cost": 0})
        create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)
        if session.value("SELECT pg_jit_available()") == "f":
            self.skipTest("this PostgreSQL was built without it")
        # The large values are rechecks, which compiled expressions then evaluate.
        query = (
            "SELECT a.id % 3, sum(CASE WHEN a.id > 2990 THEN 1e50 ELSE b.id END) "
            "FROM numbers a JOIN numbers b ON b.id = a.id + 1 GROUP BY 1 ORDER BY 2, 1 LIMIT 2"
        )
        self.assertIn("JIT:", self.assert_runs_on_device(session, query, "OffloadJoin"))
        self.assertEqual(
            session.execute(query), cluster.execute(f"SET pg_offload.enabled = off; {query}")
        )
