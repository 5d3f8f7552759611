"""Fills, freezes and indexes tables from CSV files, on all cores."""

import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    files = {table: csv_files(site.csv_folder / table) for table in tables}
    largest_first = sorted(files, key=lambda table: -_size(files[table]))
    # VACUUM cannot freeze rows while a transaction that began before their commit is running.
    _fill(site, {table: files[table] for table in largest_first})

    started = time.monotonic()
    with (
        ThreadPoolExecutor(len(files)) as pool,
        parallel.connections(site.cluster, site.cores, site.database) as submit,
    ):

        def finish(table: str) -> None:
            submit(f"VACUUM (FREEZE) {table}").result()
            own = [index for index in indexes if index.table == table]
            scripts = [_create(index, max(1, site.cores // 2)) for index in own]
            # The frozen pages are written meanwhile, and not during the timed runs.
            scripts += ["CHECKPOINT"] if table == largest_first[0] else []
            for future in list(map(submit, scripts)):
                future.result()
            key = f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {table}_pkey;"
            has_key = any(index.is_primary_key for index in own)
            submit(f"{key if has_key else ''} ANALYZE {table}").result()

        list(pool.map(finish, largest_first))
    print(f"freezing and indexing: {time.monotonic() - started:.0f} s", file=sys.stderr)


def primary_keys(columns: Mapping[str, str]) -> list[Index]:
    return [Index(table, key, is_primary_key=True) for table, key in columns.items()]


def _fill(site: Site, files: Mapping[str, Sequence[Path]]) -> None:
    """The files are small and start in order, so each heap keeps their order closely."""
    shared, last = [], []
    for table, own in files.items():
        first_files, last_files = _split(own)
        shared += [_copy(table, path) for path in first_files]
        last.append("\n".join(_copy(table, path) for path in last_files))
    parallel.run_side_by_side(site.cluster, "copying", shared, site.cores, site.database)
    parallel.run_side_by_side(site.cluster, "copying the rest", last, site.cores, site.database)


def _size(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def _split(files: Sequence[Path]) -> tuple[Sequence[Path], Sequence[Path]]:
    """Into the files that are copied side by side, and the last ones."""
    count = len(files)
    while count and _size(files[count:]) < LAST_BYTES:
        count -= 1
    return files[:count], files[count:]


def _copy(table: str, path: Path) -> str:
    """Without FREEZE, whose pages have no LSN under wal_level = minimal, and are not cached."""
    # Under root, the server runs as another user.
    path.parent.chmod(0o755)
    path.chmod(0o644)
    return f"COPY {table} FROM '{path}' (FORMAT csv, HEADER);"


def _create(index: Index, workers: int) -> str:
    """Unlike ADD PRIMARY KEY, CREATE INDEX lets a table's other indexes be built meanwhile."""
    kind = f"UNIQUE INDEX {index.table}_pkey" if index.is_primary_key else "INDEX"
    return f"""
        SET max_parallel_maintenance_workers = {workers};
        SET min_parallel_table_scan_size = '1MB';
        CREATE {kind} ON {index.table} ({index.columns})"""
