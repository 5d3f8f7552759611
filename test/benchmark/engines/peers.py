"""Starting the engines that PostgreSQL is compared with."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence

from benchmark.datasets.dataset import Site
from benchmark.engines import copies, duckdb, hyper
from benchmark.engines.engine import Engine
from harness.packages import InstallError

PEERS = {"DuckDB": duckdb, "Hyper": hyper}


def version(name: str) -> str:
    return str(PEERS[name].PACKAGE).partition("==")[2]


@contextlib.contextmanager
def start(
    names: Sequence[str], site: Site, tables: Sequence[str], timeout: float
) -> Iterator[dict[str, Engine]]:
    """Leaves out a peer that cannot be installed on this machine."""
    installed = [name for name in names if _install(name)]
    files = copies.export(site, tables) if installed else []
    with contextlib.ExitStack() as running:
        engines = {}
        for name in installed:
            started = time.monotonic()
            peer = PEERS[name].start(files, site.cores, timeout, site.csv_folder.parent)
            engines[name] = running.enter_context(peer)
            print(f"loaded {name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        yield engines


def _install(name: str) -> bool:
    try:
        PEERS[name].module()
    except (InstallError, ImportError, OSError) as error:
        print(f"leaving out {name}: {error}", file=sys.stderr)
        return False
    return True
