"""What the runner gives a suite, and what it gets back."""

import contextlib
import difflib
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.cluster import Cluster, Settings

SOURCE_DIR = Path(__file__).resolve().parents[2]
TEMPLATE = "test_template"

# Only there to keep a broken build from hanging the run.
FILE_TIMEOUT_SECONDS = 900

SHARED_CLUSTER_SETTINGS: Settings = {
    "max_connections": 200,
    "max_worker_processes": 64,
    "max_parallel_workers": 56,
    "shared_buffers": "512MB",
    # A scan that joins another midway would return rows in another order.
    "synchronize_seqscans": "off",
}


@dataclass(frozen=True)
class Outcome:
    passed: int = 0
    failures: Sequence[str] = field(default_factory=list)
    remark: str = ""


@dataclass(frozen=True)
class Context:
    cluster: Cluster
    forced: Settings
    build_dir: Path | None
    geonames: Path
    update_expected: bool

    @contextlib.contextmanager
    def database(self) -> Iterator[str]:
        """A new database with the extension, pgTAP and the routines of test/support."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.cluster.execute(f"CREATE DATABASE {name} TEMPLATE {TEMPLATE}")
        try:
            yield name
        finally:
            self.cluster.execute(f"DROP DATABASE {name} WITH (FORCE)")


def create_template(cluster: Cluster) -> None:
    cluster.execute(f"CREATE DATABASE {TEMPLATE}")
    with cluster.connect(TEMPLATE, {"pg_offload.enabled": "off"}) as session:
        session.execute("CREATE EXTENSION pg_offload; CREATE EXTENSION pgtap")
        for path in sorted(SOURCE_DIR.glob("test/support/*.sql")):
            session.execute(path.read_text(encoding="utf-8"))


def run_program(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Errors go to `stdout` too, in the order that they were printed."""
    return subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=FILE_TIMEOUT_SECONDS,
    )


def difference(expected: str, actual: str, names: tuple[str, str]) -> str:
    lines = difflib.unified_diff(expected.splitlines(), actual.splitlines(), *names, lineterm="")
    return "\n".join(lines)
