"""Times the workload on the PostgreSQL first on PATH, with and without pg_offload."""

import argparse
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmark import (
    cases,
    chart,
    choice,
    crowd,
    duckdb,
    floor,
    never_slower,
    pgbench,
    placement,
    planning,
    postgres,
    workload,
)
from benchmark.postgres import Measurement
from benchmark.report import Report
from harness.cluster import Cluster, Settings
from harness.plans import OFFLOAD_NODE, explain
from harness.processes import core_count, unwind_on_termination

CACHE_BY_MODE = {"streaming": "off", "warm": "on"}
AUTO_CHECKS = ["never-slower", "choice", "placement", "pgbench", "crowd", "planning"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/benchmark/run", description=__doc__)
    add = parser.add_argument

    def add_list(option: str, meaning: str, choices: list[str] | None = None) -> None:
        add(option, action="extend", nargs="+", choices=choices, help=meaning)

    add("--rows", type=int, default=6_000_000, help="in the largest tables (default: 6000000)")
    add_list("--queries", "names or patterns such as 'scan_*' (default: all; see --cases)")
    add_list("--cases", "the cache's hard cases, by default of scan_rows", ["all", *cases.NAMES])
    add_list("--auto", "what `auto` promises, in place of the workload", ["all", *AUTO_CHECKS])
    add_list("--device", "values of pg_offload.device (default: gpu if there is one, else cpu)")
    add_list("--mode", "streaming turns the cache off (default: both)", list(CACHE_BY_MODE))
    add_list("--shared-buffers", "sizes such as 128MB (default: enough for the data)")
    add("--runs", type=int, default=3, help="timed runs of each query (default: 3)")
    add("--cores", type=int, default=core_count(), help="workers and threads (default: all)")
    add("--no-duckdb", action="store_true", help="leave DuckDB out even if it is on PATH")
    add("--explain", action="store_true", help="print EXPLAIN ANALYZE of each offloaded query")
    add("--floor", action="store_true", help="print each warm time over the least possible")
    add("--chart", type=Path, metavar="FILE", help="draw the speed-ups there, as SVG")
    add("--keep", type=Path, metavar="DIR", help="keep the loaded cluster there, and reuse it")
    arguments = parser.parse_args()
    if arguments.rows < 1000 or arguments.runs < 1 or arguments.cores < 1:
        parser.error("--rows must be at least 1000, and --runs and --cores at least 1")
    return arguments


def plan_marks(plan: str) -> str:
    if OFFLOAD_NODE not in plan:
        return "S"
    return "H" if re.search(r"Host Filter:|Seq Scan on .*\n *Filter:", plan) else ""


def compare(
    cluster: Cluster,
    queries: Mapping[str, str],
    contenders: Mapping[str, Settings],
    by_duckdb: Mapping[str, Measurement],
    arguments: argparse.Namespace,
) -> bool:
    """Prints one table, and says whether every offloaded answer was stock's."""
    report = Report(["stock", "DuckDB"] if by_duckdb else ["stock"], list(contenders))
    plans = []
    fixed = None
    all_agree = True
    for name, query in queries.items():
        with cluster.connect(settings=workload.STOCK) as session:
            stock, jit = postgres.measure_stock(session, query, arguments.runs)
        times = {"stock": stock.milliseconds}
        note = ""
        marks = {"stock": "J" if jit == "on" else ""}
        if by_duckdb:
            times["DuckDB"] = by_duckdb[name].milliseconds
            marks["DuckDB"] = "" if duckdb.agrees(by_duckdb[name].rows, stock.rows) else "!"

        for contender, settings in contenders.items():
            with cluster.connect(settings={**settings, "jit": jit}) as session:
                offloaded = postgres.measure(session, query, arguments.runs)
                agrees = offloaded.rows == stock.rows
                all_agree &= agrees
                times[contender] = offloaded.milliseconds
                marks[contender] = plan_marks(explain(session, query)) + ("" if agrees else "!")
                if arguments.explain:
                    plans.append(f"\n{name}, {contender}:\n{explain(session, query, 'ANALYZE')}")
                if arguments.floor and settings["pg_offload.cache"] == "on":
                    fixed = fixed or floor.fixed_milliseconds(session)
                    least = fixed + floor.work_milliseconds(session, query)
                    note += f"{offloaded.milliseconds / least:5.1f}x the floor of {least:.2f} ms  "
        report.add(name, times, marks, note)
    report.finish()
    if arguments.chart:
        title = (
            f"Times the speed of stock PostgreSQL: {arguments.rows:,} rows, {arguments.cores} cores"
        )
        arguments.chart.write_text(chart.draw(title, list(contenders), report.rows))
    for plan in plans:
        print(plan)
    return all_agree


def check_auto(cluster: Cluster, queries: Mapping[str, str], arguments: argparse.Namespace) -> bool:
    chosen = AUTO_CHECKS if "all" in arguments.auto else arguments.auto
    all_agree = True
    if "planning" in chosen:
        planning.compare(cluster)
    if {"choice", "placement", "crowd"} & set(chosen):
        workload.prewarm(cluster, workload.tables_of(queries.values()), arguments.cores)
        with cluster.connect(settings=workload.STOCK) as session:
            stock = {name: postgres.measure_once(session, query) for name, query in queries.items()}
        if "choice" in chosen:
            all_agree &= choice.compare(cluster, queries, stock, arguments.runs)
        if "placement" in chosen:
            all_agree &= placement.compare(cluster, queries, stock, arguments.runs)
        if "crowd" in chosen:
            all_agree &= crowd.compare(cluster, queries, stock)
    if "pgbench" in chosen:
        pgbench.compare_auto(cluster, arguments.runs)
    if "never-slower" in chosen:
        all_agree &= never_slower.compare(cluster, arguments.rows)
    return all_agree


def main() -> int:
    arguments = parse_arguments()
    queries = workload.select_queries(
        arguments.queries or ["scan_rows" if arguments.cases else "*"]
    )
    tables = workload.tables_of(queries.values())
    cores = arguments.cores
    ample = postgres.ample_shared_buffers(arguments.rows)
    unwind_on_termination()

    with Cluster(postgres.tuned_settings(ample, cores), keep=arguments.keep) as cluster:
        # A kept cluster may hold the SQL objects of an earlier build.
        cluster.execute("DROP EXTENSION IF EXISTS pg_offload; CREATE EXTENSION pg_offload")
        workload.load(cluster, tables, arguments.rows, cores)
        postgres.use_all_cores(cluster, tables, cores)
        if arguments.auto:
            return 0 if check_auto(cluster, queries, arguments) else 1
        chosen_devices = arguments.device or [postgres.best_device(cluster)]
        contenders = {
            f"{device} {mode}": {
                "pg_offload.device": device,
                "pg_offload.cache": CACHE_BY_MODE[mode],
            }
            for device in chosen_devices
            for mode in arguments.mode or CACHE_BY_MODE
        }
        by_duckdb = {}
        if shutil.which("duckdb") and not arguments.no_duckdb:
            by_duckdb = duckdb.measure(cluster, queries, arguments.runs, cores)

        all_agree = True
        current = ample
        for shared_buffers in arguments.shared_buffers or [ample]:
            if shared_buffers != current:
                cluster.restart({"shared_buffers": shared_buffers})
                current = shared_buffers
            workload.prewarm(cluster, tables, cores)
            postgres.wait_for_speeds(cluster)
            devices = cluster.execute("SELECT id, name FROM offload.devices WHERE usable")
            [[version]] = cluster.execute("SHOW server_version")
            print(f"\nPostgreSQL {version}; {'; '.join(map(': '.join, devices))}")
            print(
                f"{arguments.rows:,} rows, {cores} cores, shared_buffers = {shared_buffers}, "
                f"median of {arguments.runs}\n"
            )
            all_agree &= compare(cluster, queries, contenders, by_duckdb, arguments)
        if arguments.cases:
            all_agree &= cases.Cases(
                cluster,
                queries,
                chosen_devices[0],
                current,
                arguments.runs,
                cores,
                arguments.explain,
            ).run(cases.NAMES if "all" in arguments.cases else arguments.cases)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
