"""The same queries on DuckDB's shell, over in-memory copies of the tables."""

import csv
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmark import workload
from benchmark.postgres import Measurement
from harness.cluster import Cluster
from harness.session import Rows

TIMER_LINE = re.compile(r"^Run Time \(s\): real ([\d.]+).*\n", re.MULTILINE)


def measure(
    cluster: Cluster, queries: Mapping[str, str], runs: int, cores: int
) -> dict[str, Measurement]:
    with tempfile.TemporaryDirectory(prefix="pg_offload-duckdb.") as folder:
        script = [f"SET threads = {cores};"]
        for table in workload.tables_of(queries.values()):
            script += _export(cluster, table, Path(folder), cores)
        script += [".mode csv", ".headers off", ".timer on"]
        for query in queries.values():
            script += [f"{_translate(query)};"] * (1 + runs)
        print("running DuckDB", file=sys.stderr)
        output = subprocess.check_output(
            ["duckdb", "-bail", "-init", "/dev/null"],
            input="\n".join(script) + "\n",
            cwd=folder,
            encoding="utf-8",
        )

    parts = TIMER_LINE.split(output)
    answers, seconds = parts[0::2], parts[1::2]
    measurements = {}
    for position, name in enumerate(queries):
        warm_up = position * (1 + runs)
        median = statistics.median(map(float, seconds[warm_up + 1 : warm_up + 1 + runs]))
        rows = list(csv.reader(answers[warm_up].splitlines()))
        # The shell's timer counts whole milliseconds.
        measurements[name] = Measurement(max(1000 * median, 0.5), rows)
    return measurements


def agrees(ours: Rows, stock: Rows) -> bool:
    """DuckDB averages in floating point, and prints neither padding nor a zone."""

    def same(left: str, right: str) -> bool:
        try:
            return math.isclose(float(left), float(right), rel_tol=1e-9)
        except ValueError:
            return left == right.rstrip().removesuffix("+00")

    return len(ours) == len(stock) and all(
        len(left) == len(right) and all(map(same, left, right))
        for left, right in zip(ours, stock, strict=True)
    )


def _translate(query: str) -> str:
    """DuckDB's ~ must match the whole string."""
    return re.sub(r"(\w+) ~ ('[^']*')", r"regexp_matches(\1, \2)", query)


def _export(cluster: Cluster, table: str, folder: Path, cores: int) -> list[str]:
    """Writes the table as CSV files, and returns the statements that load them."""
    columns = cluster.execute(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
        f"WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum"
    )
    # DuckDB has no padded strings, and in UTC it is faster without time zones.
    types = {
        name: re.sub(r"^character.*", "text", type_name).replace(" with time zone", "")
        for name, type_name in columns
    }
    values = ", ".join(f"{name}::{type_name}" for name, type_name in types.items())
    copies = [
        f"\\copy (SELECT {values} FROM {table} WHERE ctid >= '({pages.start},0)' "
        f"AND ctid < '({pages.stop},0)') TO '{folder}/{table}.{pages.start:010}.csv' CSV"
        for pages in workload.page_ranges(cluster, table, cores)
    ]
    serial = "SET max_parallel_workers_per_gather = 0; SET enable_seqscan = off;\n"
    workload.run_side_by_side(cluster, f"exporting {table}", [serial + c for c in copies], cores)
    return [
        f"CREATE TABLE {table} AS FROM read_csv('{table}.*.csv', "
        f"columns = {types!r}, header = false, auto_detect = false);"
    ]
