"""Fills, freezes and indexes tables from CSV files, on all cores."""

import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmark import parallel
from benchmark.datasets.dataset import Site

# Writers that compete for a table extend it by up to 4 MB each time. VACUUM never marks a page
# that stayed empty as all-visible, so this much is written last, by one writer, to fill them.
LAST_BYTES = 8 * 2**20


class Index(NamedTuple):
    table: str
    columns: str
    is_primary_key: bool = False


def csv_files(folder: Path) -> list[Path]:
    """A table's files, in the order of the numbers in their names. Each has a header."""
    return sorted(folder.glob("*.csv"), key=lambda p: list(map(int, re.findall(r"\d+", p.name))))


def load(site: Site, tables: Iterable[str], indexes: Sequence[Index]) -> None:
    """Each table is frozen and indexed as soon as it is full, while others are being filled."""
    started = time.monotonic()
    files = {table: csv_files(site.csv_folder / table) for table in tables}
    largest_first = sorted(files, key=lambda table: -_size(files[table]))
    indexers = max(1, site.cores // 2)
    with (
        ThreadPoolExecutor(len(files)) as pool,
        parallel.connections(site.cluster, site.cores, site.database) as copy,
        parallel.connections(site.cluster, site.cores, site.database) as maintain,
    ):

        def finish(table: str, copies: Sequence[Future[None]], last: Sequence[Path]) -> None:
            _wait(copies)
            maintain(_last_copies(table, last, is_empty=not copies)).result()
            filled = time.monotonic() - started
            maintain(f"VACUUM (FREEZE) {table}").result()
            frozen = time.monotonic() - started
            own = [index for index in indexes if index.table == table]
            builds = [maintain(_create(index, indexers)) for index in own]
            # The checkpoint's writes would otherwise disturb the timed runs.
            _wait([*builds, *([maintain("CHECKPOINT")] if table == largest_first[0] else [])])
            key = f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {table}_pkey;"
            has_key = any(index.is_primary_key for index in own)
            maintain(f"{key if has_key else ''} ANALYZE {table}").result()
            if copies:
                times = f"{filled:.0f} s, frozen at {frozen:.0f} s"
                done = time.monotonic() - started
                print(f"{table}: full at {times}, indexed at {done:.0f} s", file=sys.stderr)

        finishing = []
        for table in largest_first:
            first, last = _split(files[table])
            # The files are small and start in order, so the heap keeps their order closely.
            copies = [copy(_copy(table, path)) for path in first]
            finishing.append(pool.submit(finish, table, copies, last))
        _wait(finishing)


def primary_keys(columns: Mapping[str, str]) -> list[Index]:
    return [Index(table, key, is_primary_key=True) for table, key in columns.items()]


def _wait(futures: Iterable[Future[None]]) -> None:
    for future in futures:
        future.result()


def _size(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def _split(files: Sequence[Path]) -> tuple[Sequence[Path], Sequence[Path]]:
    """Into the files that are copied side by side, and the last ones."""
    count = len(files)
    while count and _size(files[count:]) < LAST_BYTES:
        count -= 1
    return files[:count], files[count:]


def _copy(table: str, path: Path, options: str = "") -> str:
    # Under root, the server runs as another user.
    path.parent.chmod(0o755)
    path.chmod(0o644)
    return f"COPY {table} FROM '{path}' (FORMAT csv, HEADER{options});"


def _last_copies(table: str, files: Sequence[Path], is_empty: bool) -> str:
    copies = "\n".join(_copy(table, path, ", FREEZE" if is_empty else "") for path in files)
    return f"BEGIN; {f'TRUNCATE {table};' if is_empty else ''} {copies} COMMIT"


def _create(index: Index, workers: int) -> str:
    """Unlike ADD PRIMARY KEY, CREATE INDEX lets a table's other indexes be built meanwhile."""
    kind = f"UNIQUE INDEX {index.table}_pkey" if index.is_primary_key else "INDEX"
    return f"""
        SET max_parallel_maintenance_workers = {workers};
        SET min_parallel_table_scan_size = '1MB';
        CREATE {kind} ON {index.table} ({index.columns})"""
