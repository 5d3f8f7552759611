"""A private cluster of the PostgreSQL whose programs come first on PATH."""

import atexit
import grp
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

from harness.session import Session

Settings = Mapping[str, str | int]

DEFAULT_SETTINGS: Settings = {
    "listen_addresses": "",
    "session_preload_libraries": "pg_offload",
    "fsync": "off",
    "full_page_writes": "off",
    "autovacuum": "off",
    "jit": "off",
    # Or else a restart would not leave the cache empty.
    "pg_offload.autoprewarm": "off",
    "timezone": "UTC",
    "log_line_prefix": "%m [%p] <%d> ",
}

TIER = "pg_offload.kernel_tier"
TIERS = ["interpreted", "fused"]
RUNTIME_FOLDER = "pg_stat_tmp/pg_offload"
# A folder in which all clusters keep their programs, so that each kernel is built once.
SHARED_PROGRAMS = "OFFLOAD_TEST_PROGRAMS"
# Libraries, such as a sanitizer's, for PostgreSQL's own programs.
PRELOAD = "OFFLOAD_TEST_PRELOAD"


def pg_config(option: str) -> Path:
    return Path(subprocess.check_output(["pg_config", option], text=True).strip())


def inherited_environment() -> dict[str, str]:
    """Our environment, less what could point a program at somebody's real cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


class Cluster:
    """Runs for the length of a `with` block, reachable only through a socket in a private folder.

    `environment` is added to the server's. The data is thrown away unless `keep` names a folder for
    it; a cluster that is already there, such as a base backup, is started as it is. With a
    `primary`, the cluster is a hot standby of that one.
    """

    # What initdb made for the first cluster. Copying that takes a seventh of initdb's time.
    _pristine: ClassVar[Path | None] = None
    _pristine_lock = threading.Lock()

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        environment: Mapping[str, str] | None = None,
        keep: Path | None = None,
        primary: "Cluster | None" = None,
        shares_programs: bool = True,
    ) -> None:
        self._settings = {**DEFAULT_SETTINGS, **(settings or {})}
        self._environment = dict(environment or {})
        self._kept = keep is not None
        self._primary = primary
        self._programs = os.environ.get(SHARED_PROGRAMS) if shares_programs and not keep else None
        # PostgreSQL refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="pg_offload-cluster."))
        self.data = keep.resolve() if keep else self.folder / "data"
        self.log = self.folder / "server.log"

    def __enter__(self) -> Self:
        try:
            self.hand_over(self.folder)
            if self._primary:
                self._copy(self._primary)
            elif not (self.data / "PG_VERSION").exists():
                self._initialize()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.stop("fast" if self._kept else "immediate")
        finally:
            shutil.rmtree(self.folder)

    def start(self) -> None:
        if self._programs:
            self._share_programs(Path(self._programs))
        settings = {**self._settings, "unix_socket_directories": str(self.folder)}
        configuration = self.folder / "postgresql.conf"
        configuration.write_text(
            "".join(f"{name} = '{value}'\n" for name, value in settings.items())
        )
        self.hand_over(configuration)
        self._pg_ctl("start", f"--log={self.log}", f"--options=--config-file='{configuration}'")

    def stop(self, mode: str = "fast") -> None:
        if self.postmaster_pid() is not None:
            self._pg_ctl("stop", f"--mode={mode}")

    def restart(self, settings: Settings | None = None) -> None:
        self.stop()
        self._settings.update(settings or {})
        self.start()

    def postmaster_pid(self) -> int | None:
        """None unless the server that we started is running: a kept folder may have another."""
        try:
            lines = (self.data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return None
        return int(lines[0]) if str(self.folder) in lines else None

    def client_environment(
        self, database: str = "postgres", settings: Settings | None = None
    ) -> dict[str, str]:
        return inherited_environment() | {
            "PGHOST": str(self.folder),
            "PGUSER": "postgres",
            "PGDATABASE": database,
            "PGCLIENTENCODING": "UTF8",
            "PGOPTIONS": " ".join(f"-c {name}={value}" for name, value in (settings or {}).items()),
            "LC_ALL": "C.UTF-8",
        }

    def connect(self, database: str = "postgres", settings: Settings | None = None) -> Session:
        return Session(self.client_environment(database, settings))

    def execute(self, sql: str, database: str = "postgres") -> list[list[str]]:
        with self.connect(database) as session:
            return session.execute(sql)

    def log_entries(self, database: str) -> list[str]:
        """What connections to one database have logged. A tab starts a continuation line."""
        entries = re.split(r"\n(?!\t)", self.log.read_text(errors="replace"))
        return [entry for entry in entries if f"] <{database}> " in entry]

    def _initialize(self) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        if any(self.data.iterdir()):
            raise RuntimeError(f"{self.data} is neither empty nor a cluster")
        self.hand_over(self.data)
        self.run_as_owner("/bin/cp", "-aT", str(self._pristine_data()), str(self.data))

    def _pristine_data(self) -> Path:
        with Cluster._pristine_lock:
            if not Cluster._pristine:
                folder = Path(tempfile.mkdtemp(prefix="pg_offload-pristine."))
                atexit.register(shutil.rmtree, folder)
                self.hand_over(folder)
                options = ["--username=postgres", "--auth=trust", "--locale=C.UTF-8", "--no-sync"]
                self.run_as_owner("initdb", f"--pgdata={folder}", *options)
                Cluster._pristine = folder
            return Cluster._pristine

    def _share_programs(self, shared: Path) -> None:
        runtime = self.data / RUNTIME_FOLDER
        for folder in (shared, runtime):
            folder.mkdir(mode=0o700, exist_ok=True)
            self.hand_over(folder)
        if not (runtime / "programs").exists():
            (runtime / "programs").symlink_to(shared)

    def _copy(self, primary: "Cluster") -> None:
        source = [f"--host={primary.folder}", "--username=postgres", "--checkpoint=fast"]
        target = [f"--pgdata={self.data}", "--write-recovery-conf", "--no-sync"]
        self.run_as_owner("pg_basebackup", *source, *target)

    def hand_over(self, path: Path) -> None:
        if self._owner:
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def _pg_ctl(self, *arguments: str) -> None:
        self.run_as_owner("pg_ctl", "--wait", "--timeout=300", *arguments)

    def run_as_owner(self, program: str, *arguments: str, stdin: int = subprocess.DEVNULL) -> None:
        """`program` is one of PostgreSQL's, or an absolute path."""
        own = {"HOME": str(self.folder), "PGDATA": str(self.data), "LC_ALL": "C.UTF-8"}
        if preload := os.environ.get(PRELOAD):
            own["LD_PRELOAD"] = preload
        environment = inherited_environment() | own | self._environment
        # AMD's and Intel's device files are open to these groups only.
        gpu_groups = [g.gr_gid for g in grp.getgrall() if g.gr_name in ("render", "video")]
        finished = subprocess.run(
            [pg_config("--bindir") / program, *arguments],
            env=environment,
            cwd=self.folder,
            user=self._owner.pw_uid if self._owner else None,
            group=self._owner.pw_gid if self._owner else None,
            extra_groups=gpu_groups if self._owner else None,
            stdin=stdin,
            capture_output=True,
            text=True,
        )
        if finished.returncode != 0:
            log = self.log.read_text(errors="replace")[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{finished.stdout}{finished.stderr}{log}")
