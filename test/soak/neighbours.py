"""PostGIS, pgaudit, pgbouncer and others beside the extension, and sqlsmith against it."""

import itertools
import os
import re
import subprocess
from functools import partial

from harness.history import EAGER_AUTO, prevent_history
from harness.plans import explain, runs_on_device
from harness.residency import SUPPORT
from harness.scenario import QUERY, Scenario, create_numbers
from harness.session import Session

SQLSMITH_SECONDS = int(os.environ.get("SQLSMITH_SECONDS", "600"))


class Neighbours(Scenario):
    def test_postgis(self) -> None:
        cluster = self.start_cluster()
        cluster.execute("""
            CREATE EXTENSION postgis;
            CREATE TABLE places AS SELECT g AS id, g % 7 AS kind, ST_Point(g % 100, g / 100) AS spot
            FROM generate_series(1, 10000) g;
            CREATE TABLE zones AS SELECT g AS kind, ST_Buffer(ST_Point(g, g), 20) AS area
            FROM generate_series(0, 6) g; VACUUM ANALYZE""")
        session = self.connect_forced(cluster)
        for query in (
            "SELECT id, spot FROM places WHERE kind = 3 AND ST_DWithin(spot, ST_Point(9, 9), 5)",
            "SELECT kind, max(ST_X(spot)) FROM places WHERE id > 5 GROUP BY 1",
            "SELECT id, ST_Contains(area, spot) FROM places JOIN zones USING (kind) WHERE id < 999",
        ):
            self.assert_runs_on_device(session, query, "Offload")
            self.assertCountEqual(
                session.execute(query), cluster.execute(f"SET pg_offload.enabled = off; {query}")
            )

    def test_extensions_that_watch_queries(self) -> None:
        others = "pgaudit,pg_stat_statements,pg_stat_kcache,pg_qualstats,pg_wait_sampling"
        cluster = self.start_cluster(
            {"pgaudit.log": "read", "pg_qualstats.sample_rate": 1, "pg_offload.enabled": "off"}
        )
        prevent_history(cluster)
        create_numbers(cluster, 100_000)
        join = "FROM numbers a JOIN numbers b USING (id) WHERE b.id % 1000 = 7"
        queries = [f"SELECT {what} {join} ORDER BY 1" for what in ("sum(a.id)", "a.id")]
        queries.append(f"{queries[1]} DESC LIMIT 3")
        answers = [cluster.execute(query) for query in queries]
        for libraries in (f"pg_offload,{others}", f"{others},pg_offload"):
            cluster.restart({"shared_preload_libraries": libraries})
            for settings, (query, answer) in itertools.product(
                (self.forced, {**EAGER_AUTO, "cpu_operator_cost": 100}),
                zip(queries, answers, strict=True),
            ):
                with cluster.connect(settings={**settings, "pg_offload.enabled": "on"}) as session:
                    audited = cluster.log.read_text().count("AUDIT:")
                    session.execute("TABLE offload.devices")
                    self.assertEqual(session.execute(query), answer)
                    self.assertEqual(cluster.log.read_text().count("AUDIT:"), audited + 2)
                    self.wait_until(partial(runs_on_device, session, query), "it is offloaded")
                    self.assertEqual(session.execute(query), answer)

    def test_transaction_pooling(self) -> None:
        cluster = self.start_cluster(self.forced)
        answer = create_numbers(cluster, 30000)
        configuration = cluster.folder / "pgbouncer.ini"
        (cluster.folder / "users").write_text('"postgres" ""\n')
        configuration.write_text(
            f"[databases]\npostgres = host={cluster.folder}\n[pgbouncer]\n"
            f"unix_socket_dir = {cluster.folder}\nlisten_port = 6432\npool_mode = transaction\n"
            f"default_pool_size = 2\nauth_type = trust\nauth_file = {cluster.folder}/users\n"
        )
        owner = ["--user=nobody"] if os.geteuid() == 0 else []
        pooler = self.enterContext(
            subprocess.Popen(["/usr/sbin/pgbouncer", "--quiet", *owner, configuration])
        )
        self.addCleanup(pooler.terminate)
        self.wait_until((cluster.folder / ".s.PGSQL.6432").exists, "pgbouncer listens")
        environment = cluster.client_environment() | {"PGPORT": "6432"}
        clients = [self.enterContext(Session(environment)) for _ in range(6)]
        clients[0].execute(
            f"BEGIN; DECLARE held CURSOR FOR {QUERY.removesuffix('ORDER BY id')}; MOVE 1 held"
        )
        for client in clients[1:] * 10:
            self.assertIn("OffloadScan", explain(client, QUERY))
            self.assertEqual(client.execute(QUERY), answer)
        self.assertEqual(clients[0].execute("FETCH ALL held; COMMIT"), answer[1:])

    def test_sqlsmith(self) -> None:
        cluster = self.start_cluster(
            {"log_error_verbosity": "verbose", "log_min_error_statement": "error"}
        )
        for name in ("aggregates.sql", "joins.sql"):
            cluster.execute((SUPPORT / name).read_text(encoding="utf-8"))
        # It calls any function that it finds, so it gets no rights beyond its own tables.
        cluster.execute("""
            CALL create_sales(); CALL create_dimensions();
            DELETE FROM sales WHERE id > 400; DELETE FROM returns WHERE sale > 400;
            VACUUM FULL; VACUUM ANALYZE;
            CREATE ROLE smith LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO smith;
            DROP ROUTINE create_sales, create_dimensions, aggregated, left_to_host, joined""")
        environment = cluster.client_environment(settings=self.forced) | {"PGUSER": "smith"}
        command = [
            "timeout",
            str(SQLSMITH_SECONDS),
            "sqlsmith",
            "--verbose",
            "--seed=1",
            "--exclude-catalog",
            "--target=dbname=postgres",
        ]
        smith = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace"
        )
        self.assertEqual(smith.returncode, 124, smith.stderr[-2000:])
        progress = "".join(re.findall(r"^[.etCS]+$", smith.stderr, re.MULTILINE))
        [[offloaded, restarts]] = cluster.execute(
            "SELECT sum(queries), min(restarts) FROM offload.stats, offload.status()"
        )
        print(f"sqlsmith: {len(progress)} statements, {offloaded} of them on a device")
        log = cluster.log.read_text(errors="replace")
        self.assertNotIn("terminated by signal", log)
        self.assertEqual(
            re.findall(r"ERROR:  (?:XX000|58000|08...): .*\n(?:.*DETAIL.*\n)?.*border\.cpp.*", log),
            [],
        )
        self.assertEqual(restarts, "0")
        self.assertGreater(int(offloaded), 50)
