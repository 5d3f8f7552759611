"""Tools that copy or repair a data directory work on one in which the compute server has run."""

import shutil
import socket
import stat
import sys
import tempfile
from pathlib import Path

from harness.cluster import RUNTIME_FOLDER, Cluster
from harness.processes import compute_servers
from harness.scenario import PATIENCE_SECONDS, QUERY, Scenario, create_numbers

# These go in the data directory, which is all that the crash recovery run by pg_rewind reads.
REWINDABLE = "wal_log_hints = on\nfull_page_writes = on\nwal_keep_size = 1GB\n"


class Backups(Scenario):
    def assert_offloads(self, cluster: Cluster, answer: list[list[str]]) -> None:
        with cluster.connect(settings=self.forced) as session:
            self.assert_offloaded(session, QUERY)
            self.assertEqual(session.execute(QUERY), answer)

    def fail_over(self, old: Cluster, new: Cluster, number: int) -> None:
        """The two clusters' histories part, and only the new primary has that number."""
        new.execute(f"SELECT pg_promote(); INSERT INTO numbers VALUES ({number}); CHECKPOINT")
        old.execute("INSERT INTO numbers VALUES (999007)")

    def follow(self, standby: Cluster, primary: Cluster) -> None:
        standby.data.joinpath("postgresql.auto.conf").write_text(REWINDABLE)
        standby.data.joinpath("standby.signal").touch()
        standby.restart({"primary_conninfo": f"host={primary.folder} user=postgres"})
        written = primary.execute("SELECT pg_current_wal_flush_lsn()")[0][0]
        caught_up = f"SELECT pg_last_wal_replay_lsn() >= '{written}'"
        self.wait_until(lambda: standby.execute(caught_up) == [["t"]], "the standby has caught up")

    def test_rewind_in_both_directions(self) -> None:
        first = self.start_cluster()
        first.data.joinpath("postgresql.auto.conf").write_text(REWINDABLE)
        first.restart()
        answer = create_numbers(first, 3000)
        second = self.enterContext(Cluster(primary=first))
        for cluster in (first, second):
            self.assert_offloads(cluster, answer)

        self.fail_over(first, second, 4007)
        # A crash leaves the socket behind.
        first.stop("immediate")
        live = f"--source-server=host={second.folder} user=postgres"
        first.run_as_owner("pg_rewind", "--no-sync", f"--target-pgdata={first.data}", live)
        self.follow(first, second)
        self.assert_offloads(first, [*answer, ["4007"]])

        self.fail_over(second, first, 5007)
        first.stop()
        second.stop()
        stopped = f"--source-pgdata={first.data}"
        second.run_as_owner("pg_rewind", "--no-sync", f"--target-pgdata={second.data}", stopped)
        first.start()
        self.follow(second, first)
        self.assert_offloads(second, [*answer, ["4007"], ["5007"]])

    def test_base_backup_and_checksums_with_group_access(self) -> None:
        cluster = self.start_cluster({"shared_preload_libraries": "pg_stat_statements"})
        answer = create_numbers(cluster, 3000)
        has_checksums = cluster.execute("SHOW data_checksums") == [["on"]]
        cluster.data.chmod(0o750)
        shutil.rmtree(cluster.data / RUNTIME_FOLDER, ignore_errors=True)
        cluster.restart()
        self.assert_offloads(cluster, answer)
        [listener] = (path for path in cluster.data.rglob("*") if path.is_socket())
        self.assertEqual(listener.parent.name, "pg_stat_tmp")
        self.assertEqual(listener.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH), 0)

        copy = cluster.folder / "copy"
        source = [f"--host={cluster.folder}", "--username=postgres", "--checkpoint=fast"]
        cluster.run_as_owner("pg_basebackup", *source, f"--pgdata={copy}", "--no-sync")
        cluster.run_as_owner("pg_verifybackup", str(copy))
        self.assertEqual(list(copy.rglob("*offload*")), [])

        cluster.stop()
        self.assertFalse(listener.exists())
        if not has_checksums:
            cluster.run_as_owner("pg_checksums", "--enable", "--no-sync")
        cluster.run_as_owner("pg_checksums", "--check")

    def test_pgbackrest(self) -> None:
        program = shutil.which("pgbackrest")
        if not program:
            self.skipTest("pgBackRest is not installed")
        cluster = self.start_cluster()
        configuration = cluster.folder / "pgbackrest.conf"
        configuration.write_text(
            f"[global]\nrepo1-path={cluster.folder}/repository\nlock-path={cluster.folder}\n"
            f"spool-path={cluster.folder}\nlog-level-file=off\nstart-fast=y\ncompress-type=lz4\n"
            f"repo1-bundle=y\n[main]\npg1-path={cluster.data}\npg1-user=postgres\n"
            f"pg1-socket-path={cluster.folder}\n"
        )
        command = [program, f"--config={configuration}", "--stanza=main"]
        try:
            cluster.run_as_owner(*command, "stanza-create")
        except RuntimeError as error:
            if "unexpected control version" not in str(error):
                raise
            self.skipTest("this pgBackRest is older than this PostgreSQL")
        archive = f"{' '.join(command)} archive-push %p"
        cluster.restart({"archive_mode": "on", "archive_command": archive})
        answer = create_numbers(cluster, 3000)
        self.assert_offloads(cluster, answer)
        cluster.run_as_owner(*command, "--type=full", "backup")

        cluster.stop("immediate")
        cluster.run_as_owner(*command, "--delta", "restore")
        self.assertEqual(list(cluster.data.rglob("*offload*")), [])
        cluster.start()
        self.assert_offloads(cluster, answer)

    def test_two_clusters_link_pg_stat_tmp_to_one_folder_in_memory(self) -> None:
        # In a container this is often mounted noexec. The path is too long for a socket's address.
        top = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        shared = top / ("x" * 120)
        shared.mkdir()
        clusters = [self.start_cluster(), self.start_cluster()]
        for rows, cluster in enumerate(clusters, 1):
            cluster.stop()
            for folder in (top, shared):
                cluster.hand_over(folder)
            shutil.rmtree(cluster.data / "pg_stat_tmp")
            cluster.data.joinpath("pg_stat_tmp").symlink_to(shared)
            cluster.start()
            self.assert_offloads(cluster, create_numbers(cluster, 1000 * rows))
            self.assertEqual(len(compute_servers(cluster)), 1)

    def test_the_first_version_s_server_is_told_to_exit_and_its_folder_goes(self) -> None:
        cluster = self.start_cluster(create_extension=False)
        former = cluster.data / "pgsql_tmp_offload"
        former.mkdir(exist_ok=True)
        former.joinpath("lock").touch()
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(former / "socket"))
        for path in (former, former / "socket"):
            cluster.hand_over(path)
        # A backend talks only to a listener of its own user, who may not be able to run our Python.
        cluster.run_as_owner("/usr/bin/perl", "-e", "listen STDIN, 1", stdin=listener.fileno())

        cluster.execute("SELECT 1")
        self.assertFalse(former.exists())
        listener.settimeout(PATIENCE_SECONDS)
        with listener.accept()[0] as connection:
            self.assertGreater(int.from_bytes(connection.recv(4), sys.byteorder), 4)
