"""Programs outlast a restart, and nothing depends on the folder that holds them."""

from pathlib import Path

from harness.faults import EAGER_AUTO, QUERIES, SCAN, FaultScenario
from harness.residency import STOCK

UNWRITABLE = "could not write to the program cache"


class ProgramCache(FaultScenario):
    def restart_and_count_builds(self, queries: list[str]) -> int:
        self.cluster.restart()
        self.stock = self.session(STOCK)
        self.wait_for_calibration()
        for query in queries:
            self.wait_until_on_device(self.session(self.forced), query)
            self.wait_until_on_device(self.session(EAGER_AUTO), query)
        return self.stat("program_builds")

    def test_the_folder_in_every_state(self) -> None:
        self.start_faulty(environment={"HOME": "/nonexistent"}, shares_programs=False)
        folder = self.cluster.data / "pgsql_tmp_offload/programs"
        self.wait_for_calibration()
        earlier = set(folder.iterdir())
        self.assertEqual(self.restart_and_count_builds([SCAN]), 1)
        self.assertEqual(self.restart_and_count_builds([SCAN]), 0)
        self.assertGreater(self.stat("program_loads"), 0)
        self.assertNotIn("/dev/shm", Path(f"/proc/{self.status('pid')}/maps").read_text())

        for file in set(folder.iterdir()) - earlier:
            contents = bytearray(file.read_bytes())
            contents[len(contents) // 2] ^= 1
            file.write_bytes(contents)
        self.arm("disk_full")
        self.assertEqual(self.restart_and_count_builds([SCAN]), 1)
        self.assertEqual(self.log_lines(UNWRITABLE), 1)
        self.assertIn(UNWRITABLE, self.status("last_error"))

        self.disarm("disk_full")
        folder.chmod(0o500)
        try:
            self.restart_and_count_builds([query for query, _, _ in QUERIES.values()])
        finally:
            folder.chmod(0o700)
        self.assertEqual(self.log_lines(UNWRITABLE), 2)
