"""The benchmark's command line."""

import argparse
from pathlib import Path

from benchmark import cases, workload
from benchmark.datasets.application import Application
from benchmark.datasets.clickbench import ClickBench
from benchmark.datasets.dataset import Dataset
from benchmark.datasets.own_workload import Workload
from benchmark.datasets.tpcds import TpcDs
from benchmark.datasets.tpch import TpcH
from harness.processes import core_count

SUITES: dict[str, type[Dataset]] = {
    suite.name: suite for suite in (Workload, TpcH, TpcDs, ClickBench, Application)
}
CACHE_BY_MODE = {"streaming": "off", "warm": "on"}
AUTO_CHECKS = ["never-slower", "learning", "placement", "pgbench", "crowd", "planning"]
STATES = ["cold", "resident"]
PROTOCOLS = ["simple", "prepared"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="test/benchmark/run",
        description="Times a suite of queries on pg_offload, stock PostgreSQL, DuckDB and Hyper.",
    )
    add = parser.add_argument

    def add_list(option: str, meaning: str, choices: list[str] | None = None) -> None:
        add(option, action="extend", nargs="+", choices=choices, help=meaning)

    def add_flag(option: str, meaning: str) -> None:
        add(option, action="store_true", help=meaning)

    add("--suite", choices=SUITES, default="workload", help="(default: workload)")
    add("--scale", type=float, default=1, help="TPC's factor, or millions of rows (default: 1)")
    add("--rows", type=int, help="in the workload's largest tables (default: 6000000 x scale)")
    add("--clickbench", type=Path, metavar="DIR", help="a checkout of ClickBench")
    add("--locale", help="of the database (default: en_US.UTF-8 for app, else C.UTF-8)")
    add_list("--queries", "names or patterns such as 1,3,9 or 'scan_*' (default: all; see --cases)")
    add_list("--cases", "the cache's hard cases, by default of scan_rows", ["all", *cases.NAMES])
    add_list("--auto", "what `auto` promises, in place of the workload", ["all", *AUTO_CHECKS])
    add_list("--device", "values of pg_offload.device (default: gpu if there is one, else cpu)")
    add_list("--mode", "(default: both for the workload, else warm)", list(CACHE_BY_MODE))
    add_list("--shared-buffers", "sizes such as 128MB (default: enough for the data)")
    add_list("--set", "NAME=VALUE settings for the offloaded runs")
    add("--runs", type=int, default=3, help="timed runs after a query's first (default: 3)")
    add("--stock-runs", type=int, metavar="N", help="the same for stock; 0 times only its first")
    add("--timeout", type=float, default=0, metavar="SECONDS", help="for each run (default: none)")
    add_list("--awkward", "only these queries of the check never-slower")
    add("--state", nargs="+", choices=STATES, default=STATES, help="for checks of `auto`")
    add("--protocol", nargs="+", choices=PROTOCOLS, default=PROTOCOLS, help="likewise")
    add("--warm-up", type=float, default=10, metavar="SECONDS", help="for `auto` (default: 10)")
    add("--cores", type=int, default=core_count(), help="workers and threads (default: all)")
    add_flag("--no-stock", "leave stock PostgreSQL out, and compare answers with a peer's")
    add_flag("--no-duckdb", "leave DuckDB out")
    add_flag("--no-hyper", "leave Hyper out")
    add_flag("--resident", "make the columns resident before a query's first run")
    add_flag("--forget-kernels", "empty a kept cluster's store of programs first")
    add_flag("--explain", "print EXPLAIN ANALYZE of each offloaded query")
    add_flag("--floor", "print each warm time over the least possible")
    add("--chart", type=Path, metavar="FILE", help="draw the speed-ups there, as SVG")
    add("--json", type=Path, metavar="FILE", help="append a line there as each query finishes")
    add("--keep", type=Path, metavar="DIR", help="keep the loaded cluster there, and reuse it")

    arguments = parser.parse_args()
    if arguments.rows is not None:
        arguments.scale = arguments.rows / workload.ROWS_AT_SCALE_1
    if arguments.stock_runs is None:
        arguments.stock_runs = arguments.runs
    if problem := _problem(arguments):
        parser.error(problem)
    return arguments


def dataset(arguments: argparse.Namespace) -> Dataset:
    if arguments.suite == ClickBench.name:
        return ClickBench(arguments.scale, arguments.locale, arguments.clickbench)
    return SUITES[arguments.suite](arguments.scale, arguments.locale)


def _problem(arguments: argparse.Namespace) -> str:
    if not arguments.scale > 0 or arguments.runs < 1 or arguments.cores < 1:
        return "--scale, --rows, --runs and --cores must be positive"
    if min(arguments.stock_runs, arguments.timeout, arguments.warm_up) < 0:
        return "--stock-runs, --timeout and --warm-up must not be negative"
    if any("=" not in setting for setting in arguments.set or []):
        return "--set takes NAME=VALUE"
    if arguments.chart and arguments.no_stock:
        return "--chart needs stock's times"
    if arguments.suite == Workload.name:
        if Workload(arguments.scale).rows < 1000:
            return "the workload needs at least 1000 rows"
        return "--locale is not for the workload" if arguments.locale else ""
    if arguments.rows is not None:
        return "--rows is only for --suite workload"
    if arguments.suite == ClickBench.name and not (
        arguments.clickbench and (arguments.clickbench / "postgresql/queries.sql").exists()
    ):
        return "--clickbench must name a checkout with postgresql/create.sql and queries.sql"
    return ""
