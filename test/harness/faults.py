"""Clusters whose driver and system fail on request, through test/faults/faults.cpp."""

import os
import shutil
import signal
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness.cluster import PRELOAD, Cluster, Settings
from harness.history import EAGER_AUTO, prevent_history
from harness.plans import explain, runs_on_device
from harness.processes import compute_servers, is_running, parent_of
from harness.residency import STOCK, install_routines
from harness.scenario import Scenario
from harness.session import Rows, Session, SqlError

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
TABLES = """
    CALL create_sparse_table('facts', 2500);
    CREATE TABLE kinds AS SELECT g AS n, g % 3 AS family FROM generate_series(0, 99) g;
    VACUUM ANALYZE facts, kinds"""
SCAN = "SELECT id FROM facts WHERE n % 10 = 3 ORDER BY id"
# Each with the node that must run it, and the value of pg_offload.cache.
QUERIES = {
    "streaming": (SCAN, "OffloadScan", "off"),
    "resident": (SCAN, "OffloadScan", "on"),
    "aggregate": ("SELECT n % 5, sum(id) FROM facts GROUP BY 1 ORDER BY 1", "OffloadAgg", "on"),
    "join": (
        "SELECT family, sum(id) FROM facts JOIN kinds USING (n) GROUP BY 1 ORDER BY 1",
        "OffloadJoin",
        "on",
    ),
}
# Not faults: they end a hang, count launches or writes, or make the device pass for another.
CONTROLS = {
    "release",
    "launches",
    "shared_writes",
    "small_gpu",
    "many_cores",
    "no_cl_khr_fp64",
    "no_cl_khr_int64_base_atomics",
}


class FaultScenario(Scenario):
    cluster: Cluster
    faults_injected = 0

    def start_faulty(
        self,
        *faults: str,
        with_text: Mapping[str, str] | None = None,
        settings: Settings | None = None,
        environment: Mapping[str, str] | None = None,
        shares_programs: bool = True,
    ) -> None:
        """These faults are there from the start."""
        if not self.build_dir:
            self.skipTest("the library that injects faults is in the build folder")
        self.faults = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Under root, the server runs as another user.
        self.faults.chmod(0o777)
        library = shutil.copy(self.build_dir / "test/faults/libfaults.so", self.faults)
        for fault, text in {**dict.fromkeys(faults, ""), **(with_text or {})}.items():
            self.arm(fault, text)
        self.cluster = self.start_cluster(
            {"max_parallel_workers_per_gather": 0, **(settings or {})},
            environment={
                "LD_PRELOAD": f"{os.environ.get(PRELOAD, '')} {library}",
                "OFFLOAD_FAULTS": str(self.faults),
                **(environment or {}),
            },
            create_extension=False,
            shares_programs=shares_programs,
        )
        install_routines(self.cluster)
        self.stock = self.session(STOCK)
        self.stock.execute(TABLES)

    def drivers(self, *others: str) -> dict[str, str]:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        for number, library in enumerate([POCL.read_text().strip(), *others]):
            (folder / f"{number}.icd").write_text(f"{library}\n")
        return {"OCL_ICD_VENDORS": str(folder), "OCL_ICD_FILENAMES": ""}

    def session(self, settings: Settings) -> Session:
        return self.connect_in_shape(self.cluster, settings)

    def eager_auto(self, settings: Settings | None = None) -> Session:
        """It offloads small tables at every run. The cluster keeps no history from here on."""
        prevent_history(self.cluster)
        return self.session({**EAGER_AUTO, **(settings or {})})

    def reload(self, name: str, value: str) -> None:
        self.stock.execute(
            f"ALTER SYSTEM SET pg_offload.{name} = '{value}'; SELECT pg_reload_conf()"
        )

    def arm(self, fault: str, text: str = "") -> None:
        (self.faults / "arming").write_text(text)
        (self.faults / "arming").rename(self.faults / fault)
        self.faults_injected += fault not in CONTROLS

    def disarm(self, fault: str) -> None:
        (self.faults / fault).unlink()

    def has_happened(self, fault: str) -> bool:
        return not (self.faults / fault).exists()

    def stuck_compilers(self) -> int:
        """The processes that `stuck_builds` has caught, and that still run."""
        return sum(is_running(int(mark.suffix[1:])) for mark in self.faults.glob("stuck.*"))

    def log_lines(self, fragment: str) -> int:
        return self.cluster.log.read_text(errors="replace").count(fragment)

    def status(self, column: str) -> str:
        return self.stock.value(f"SELECT {column} FROM offload.status()")

    def stat(self, column: str) -> int:
        return int(self.stock.value(f"SELECT sum({column}) FROM offload.stats"))

    def wait_for_calibration(self) -> None:
        query = "SELECT bool_and(launch_us IS NOT NULL) FROM offload.devices WHERE usable"
        self.wait_until(lambda: self.stock.value(query) == "t", "the devices are measured")

    def wait_until_on_device(self, session: Session, query: str, node: str = "Offload") -> Rows:
        """Returns stock's answer, which the session gives too."""

        def runs_there() -> bool:
            try:
                return runs_on_device(session, query, node)
            except SqlError:
                return False

        try:
            self.wait_until(runs_there, f"this runs on the device: {query}")
        except AssertionError as failure:
            failure.add_note(explain(session, query, "ANALYZE"))
            raise
        answer = self.stock.execute(query)
        self.assertEqual(session.execute(query), answer)
        return answer

    def replace_supervisor(self) -> None:
        """The next one starts without a back-off, and knows of no crashes."""
        self.status("pid")
        [server] = compute_servers(self.cluster)
        supervisor = parent_of(server)
        os.kill(supervisor, signal.SIGTERM)
        self.wait_until(lambda: not is_running(supervisor), "the supervisor is gone")
        self.status("pid")
