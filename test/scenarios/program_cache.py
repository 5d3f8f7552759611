"""Programs outlast a restart, and nothing depends on the folder that holds them."""

from pathlib import Path

from harness.cluster import RUNTIME_FOLDER
from harness.faults import QUERIES, FaultScenario
from harness.residency import STOCK

UNWRITABLE = "could not write to the program cache"


class ProgramCache(FaultScenario):
    def restart_and_count_builds(self) -> int:
        self.cluster.restart()
        self.stock = self.session(STOCK)
        self.wait_for_calibration()
        for query, node, cache in QUERIES.values():
            for session in (self.session(self.forced), self.eager_auto()):
                session.execute(f"SET pg_offload.cache = {cache}")
                self.wait_until_on_device(session, query, node)
        return self.stat("program_builds")

    def test_the_folder_in_every_state(self) -> None:
        # Debian's pg_ctlcluster gives PostgreSQL no PATH.
        self.start_faulty(environment={"HOME": "/nonexistent", "PATH": ""}, shares_programs=False)
        folder = self.cluster.data / RUNTIME_FOLDER / "programs"
        self.wait_for_calibration()
        earlier = set(folder.iterdir())
        builds = self.restart_and_count_builds()
        self.assertGreaterEqual(builds, 3)
        self.assertEqual(self.restart_and_count_builds(), 0)
        self.assertGreater(self.stat("program_loads"), 0)
        self.assertNotIn("/dev/shm", Path(f"/proc/{self.status('pid')}/maps").read_text())

        for file in set(folder.iterdir()) - earlier:
            contents = bytearray(file.read_bytes())
            contents[len(contents) // 2] ^= 1
            file.write_bytes(contents)
        self.arm("disk_full")
        self.assertEqual(self.restart_and_count_builds(), builds)
        self.assertEqual(self.log_lines(UNWRITABLE), 1)
        self.assertIn(UNWRITABLE, self.status("last_error"))

        self.disarm("disk_full")
        folder.chmod(0o500)
        try:
            self.assertEqual(self.restart_and_count_builds(), builds)
        finally:
            folder.chmod(0o700)
        self.assertEqual(self.log_lines(UNWRITABLE), 2)
