"""Tuning PostgreSQL for the workload, and timing queries on it."""

import os
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster, Settings
from harness.session import Rows, Session

STOCK: Settings = {"pg_offload.enabled": "off"}
PATIENCE_SECONDS = 120
MOST_WARM_UPS = 5
WARM_UP_RUNS = 20
WARM_UP_SECONDS = 0.15


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    rows: Rows


def ample_shared_buffers(data_bytes: int) -> str:
    """Enough for all the data, unless that is more than half of the memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    return f"{min(data_bytes, memory // 2) // 2**20 + 128}MB"


def tuned_settings(shared_buffers: str, cores: int) -> Settings:
    return {
        "shared_buffers": shared_buffers,
        "work_mem": "1GB",
        "maintenance_work_mem": "1GB",
        "max_wal_size": "8GB",
        "max_connections": cores + 100,
        "max_worker_processes": cores + 8,
        "max_parallel_workers": cores,
        "max_parallel_workers_per_gather": cores,
        # Parallel hash joins would otherwise outgrow a container's small /dev/shm.
        "min_dynamic_shared_memory": "1GB",
    }


def use_all_cores(
    cluster: Cluster, tables: Sequence[str], cores: int, database: str = "postgres"
) -> None:
    """By itself the planner adds one worker each time that a table triples in size."""
    for table in tables:
        cluster.execute(f"ALTER TABLE {table} SET (parallel_workers = {cores})", database)


def wait_for_devices(cluster: Cluster) -> None:
    """Until their speeds are measured and their interpreters built, which is done only once."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    unmeasured = "SELECT id FROM offload.devices WHERE usable AND fp64 AND launch_us IS NULL"
    with cluster.connect() as session:
        while session.execute(unmeasured) and time.monotonic() < deadline:
            time.sleep(0.2)
        wait_until_quiet(session)


def wait_until_quiet(session: Session) -> bool:
    """Returns whether the compute server or its compilers were busy."""
    server = int(session.value("SELECT pid FROM offload.status()"))
    for waits in range(10 * PATIENCE_SECONDS):
        before = cpu_seconds_under(server)
        time.sleep(0.1)
        if abs(cpu_seconds_under(server) - before) < 0.02:
            return waits > 0
    return True


def run_until_fused(session: Session, query: str) -> None:
    """After a first run. Brief steps take many more before they are worth a build."""
    for _ in range(MOST_WARM_UPS):
        until = time.monotonic() + WARM_UP_SECONDS
        for _ in range(WARM_UP_RUNS):
            session.execute(query)
            if time.monotonic() > until:
                break
        if not wait_until_quiet(session):
            return


def cpu_seconds_under(pid: int) -> float:
    """Of a process and its living children."""
    try:
        children = [
            int(child)
            for task in Path(f"/proc/{pid}/task").glob("*/children")
            for child in task.read_text().split()
        ]
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    except (FileNotFoundError, ProcessLookupError):
        # It, or one of its threads, has just ended.
        return 0
    own = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds_under, children))


def best_device(cluster: Cluster) -> str:
    has_gpu = cluster.execute("SELECT 1 FROM offload.devices WHERE usable AND type = 'gpu'")
    return "gpu" if has_gpu else "cpu"


def measure(session: Session, query: str, runs: int) -> Measurement:
    """The median of `runs`, after untimed ones that build kernels and fill caches."""
    first = session.execute(query)
    if session.value("SHOW pg_offload.enabled") == "on":
        run_until_fused(session, query)
    results = [session.timed(query) for _ in range(runs)]
    if any(rows != first for rows, _ in results):
        raise RuntimeError(f"the answer changed between runs of: {query}")
    return Measurement(statistics.median(milliseconds for _, milliseconds in results), first)


def measure_once(session: Session, query: str) -> Measurement:
    rows, milliseconds = session.timed(query)
    return Measurement(milliseconds, rows)


def measure_stock(session: Session, query: str, runs: int) -> tuple[Measurement, str]:
    """The faster of JIT off and on, and which that was."""
    session.execute("SET jit = on")
    available = session.value("SELECT pg_jit_available()") == "t"
    results = []
    for jit in ["off", "on"] if available else ["off"]:
        session.execute(f"SET jit = {jit}")
        results.append((measure(session, query, runs), jit))
    return min(results, key=lambda result: result[0].milliseconds)
