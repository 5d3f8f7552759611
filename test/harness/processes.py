"""Processes, as Linux's /proc shows them."""

import os
import signal
import sys
from pathlib import Path

from harness.cluster import Cluster


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def unwind_on_termination() -> None:
    """Makes a signal leave `with` blocks, which is what stops our clusters."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def is_running(pid: int) -> bool:
    return not _status(pid).get("State", "Z").startswith("Z")


def resident_bytes(pid: int) -> int:
    return int(_status(pid)["VmRSS"].split()[0]) * 1024


def private_bytes(pid: int) -> int:
    """Leaves out shared buffers, the stream buffer and libraries."""
    return int(_status(pid)["RssAnon"].split()[0]) * 1024


def thread_count(pid: int) -> int:
    return int(_status(pid)["Threads"])


def parent_of(pid: int) -> int:
    return int(_status(pid)["PPid"])


def children_of(pid: int) -> list[int]:
    found = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [child for child in found if _status(child).get("PPid") == str(pid)]


def compute_servers(cluster: Cluster) -> list[int]:
    """This cluster's compute servers, which are grandchildren of its postmaster."""
    statuses = {int(path.name): _status(int(path.name)) for path in Path("/proc").glob("[0-9]*")}
    parents = {pid: int(status["PPid"]) for pid, status in statuses.items() if status}
    postmaster = cluster.postmaster_pid()
    return [
        pid
        for pid, parent in parents.items()
        # The kernel keeps 15 characters of a name.
        if statuses[pid]["Name"][:15] == "pg_offload_server"[:15]
        and parents.get(parent, 0) == postmaster
        and is_running(pid)
    ]


def _status(pid: int) -> dict[str, str]:
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
