"""Times a suite on the PostgreSQL first on PATH, with and without pg_offload, and on its peers."""

import argparse
import shutil
import sys
from collections.abc import Mapping, Sequence

from benchmark import (
    cases,
    comparison,
    crowd,
    learning,
    never_slower,
    options,
    parallel,
    pgbench,
    placement,
    planning,
    postgres,
    workload,
)
from benchmark.datasets.dataset import Dataset, Site
from benchmark.datasets.own_workload import Workload
from benchmark.engines import peers
from benchmark.queries import select
from benchmark.trial import Trial
from harness.cluster import RUNTIME_FOLDER, Cluster, Settings
from harness.processes import unwind_on_termination

# A kept cluster may hold the SQL objects of an earlier build.
CREATE_EXTENSION = "DROP EXTENSION IF EXISTS pg_offload; CREATE EXTENSION pg_offload"


def check_auto(site: Site, queries: Mapping[str, str], arguments: argparse.Namespace) -> bool:
    cluster = site.cluster
    chosen = options.AUTO_CHECKS if "all" in arguments.auto else arguments.auto
    all_agree = True
    if "learning" in chosen:
        all_agree &= learning.compare(cluster, site.database, queries, arguments)
    if arguments.suite != Workload.name:
        return all_agree
    if "planning" in chosen:
        planning.compare(cluster)
    if {"placement", "crowd"} & set(chosen):
        parallel.prewarm(cluster, workload.tables_of(queries.values()), arguments.cores)
        with cluster.connect(settings=postgres.STOCK) as session:
            stock = {name: postgres.measure_once(session, query) for name, query in queries.items()}
        if "placement" in chosen:
            all_agree &= placement.compare(cluster, queries, stock, arguments.runs)
        if "crowd" in chosen:
            all_agree &= crowd.compare(cluster, queries, stock)
    if "pgbench" in chosen:
        pgbench.compare_auto(cluster, arguments.runs)
    if "never-slower" in chosen:
        all_agree &= never_slower.compare(cluster, Workload(arguments.scale).rows, arguments)
    return all_agree


def contenders(devices: Sequence[str], arguments: argparse.Namespace) -> dict[str, Settings]:
    usual_modes = options.CACHE_BY_MODE if arguments.suite == Workload.name else ["warm"]
    return {
        f"{device} {mode}": {
            "pg_offload.device": device,
            "pg_offload.cache": options.CACHE_BY_MODE[mode],
            **dict(setting.split("=", 1) for setting in arguments.set or []),
        }
        for device in devices
        for mode in arguments.mode or usual_modes
    }


def print_heading(cluster: Cluster, peer_names: Sequence[str], title: str) -> None:
    devices = cluster.execute("SELECT id, name FROM offload.devices WHERE usable")
    [[version]] = cluster.execute("SHOW server_version")
    engines = [f"PostgreSQL {version}", *(f"{name} {peers.version(name)}" for name in peer_names)]
    print(f"\n{'; '.join([*engines, *map(': '.join, devices)])}\n{title}\n")


def compare_engines(
    dataset: Dataset, site: Site, queries: Mapping[str, str], arguments: argparse.Namespace
) -> bool:
    cluster, cores, texts = site.cluster, site.cores, list(queries.values())
    devices = arguments.device or [postgres.best_device(cluster)]
    wanted = [name for name in peers.PEERS if not getattr(arguments, f"no_{name.lower()}")]
    title = f"{dataset.describe()}, {cores} cores"
    current = postgres.ample_shared_buffers(dataset.size())
    all_agree = True
    with peers.start(wanted, site, dataset.tables(site, texts), arguments.timeout) as engines:
        shutil.rmtree(site.csv_folder)
        for shared_buffers in arguments.shared_buffers or [current]:
            if shared_buffers != current:
                cluster.restart({"shared_buffers": shared_buffers})
                current = shared_buffers
            dataset.prewarm(site, texts)
            postgres.wait_for_devices(cluster)
            method = f"shared_buffers = {shared_buffers}, median of {arguments.runs}"
            print_heading(cluster, list(engines), f"{title}, {method}")
            trial = Trial(site, engines, contenders(devices, arguments), arguments)
            all_agree &= comparison.compare(trial, queries, title, arguments)
    if arguments.cases:
        all_agree &= cases.Cases(dataset, site, queries, devices[0], arguments).run(current)
    return all_agree


def main() -> int:
    arguments = options.parse_arguments()
    dataset = options.dataset(arguments)
    default_queries = ["scan_rows" if arguments.cases and dataset.name == Workload.name else "*"]
    queries = select(dataset.queries(), arguments.queries or default_queries)
    tuned = postgres.tuned_settings(postgres.ample_shared_buffers(dataset.size()), arguments.cores)
    unwind_on_termination()
    if arguments.keep and arguments.forget_kernels:
        shutil.rmtree(arguments.keep / RUNTIME_FOLDER / "programs", ignore_errors=True)

    with (
        Cluster({**tuned, **dataset.settings}, keep=arguments.keep) as cluster,
        dataset.site(cluster, arguments.cores) as site,
    ):
        cluster.execute(CREATE_EXTENSION)
        dataset.load(site, list(queries.values()))
        cluster.execute(f"{CREATE_EXTENSION}; CHECKPOINT", site.database)
        dataset.use_all_cores(site, list(queries.values()))
        if arguments.auto:
            return 0 if check_auto(site, queries, arguments) else 1
        return 0 if compare_engines(dataset, site, queries, arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
