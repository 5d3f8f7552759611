"""PostgreSQL's tables as CSV files, from which the peers load their own copies."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmark import parallel, postgres
from benchmark.datasets.bulk_load import csv_files
from benchmark.datasets.dataset import Site

COMMON_TYPES = re.compile(r"smallint|integer|bigint|boolean|real|double precision|date|numeric\(.*")


class TableCopy(NamedTuple):
    name: str
    create: str
    files: list[Path]


def export(site: Site, tables: Sequence[str]) -> list[TableCopy]:
    """Writes only those tables whose files the loader has not left."""
    copies = []
    creates = {}
    with site.cluster.connect(site.database, postgres.STOCK) as session:
        for table in tables:
            attributes = session.execute(
                "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute "
                f"WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum"
            )
            columns = ", ".join(
                f"{name} {_peer_type(type_name)}{' NOT NULL' if not_null == 't' else ''}"
                for name, type_name, not_null in attributes
            )
            creates[table] = f"TABLE {table} ({columns})"
            if not (site.csv_folder / table).exists():
                values = [f"{name}::{_peer_type(type_name)}" for name, type_name, _ in attributes]
                copies += _copy_statements(site, table, ", ".join(values))
    if copies:
        parallel.run_side_by_side(site.cluster, "exporting", copies, site.cores, site.database)
    return [TableCopy(t, creates[t], csv_files(site.csv_folder / t)) for t in tables]


def _peer_type(type_name: str) -> str:
    """The peers get unpadded strings, and timestamps in UTC, which are faster without a zone."""
    if type_name.startswith("timestamp"):
        return "timestamp"
    if type_name == "numeric":
        return "numeric(18, 4)"
    return type_name if COMMON_TYPES.fullmatch(type_name) else "text"


def _copy_statements(site: Site, table: str, values: str) -> list[str]:
    folder = site.csv_folder / table
    folder.mkdir()
    site.cluster.hand_over(folder)
    # A partitioned table has no pages of its own.
    conditions = [
        f"ctid >= '({pages.start},0)' AND ctid < '({pages.stop},0)'"
        for pages in parallel.page_ranges(site.cluster, table, site.cores, site.database)
    ] or ["true"]
    return [
        "SET max_parallel_workers_per_gather = 0; SET enable_seqscan = off; "
        f"COPY (SELECT {values} FROM {table} WHERE {condition}) "
        f"TO '{folder}/{number}.csv' (FORMAT csv, HEADER)"
        for number, condition in enumerate(conditions)
    ]
