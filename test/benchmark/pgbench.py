"""What the extension, and a resident table, cost short transactions."""

import contextlib
import itertools
import os
import re
import statistics
import subprocess
from collections.abc import Iterator

from harness.cluster import Cluster, Settings

DATABASE = "pgbench"
SCALE = 10
SECONDS = 3
LEAST_REPEATS = 5
PAIRS_FOR_EACH_RUN = 20
# About a third of a second each.
TRANSACTIONS = {"select-only": 5000, "tpcb-like": 750}
WITHOUT = "without the extension"
LOADED = "on a resident table"
SETTINGS: dict[str, Settings] = {WITHOUT: {"session_preload_libraries": ""}, LOADED: {}}


def _create(cluster: Cluster) -> None:
    cluster.execute(f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}")
    cluster.execute("CREATE EXTENSION pg_offload", DATABASE)
    _pgbench(cluster, {}, "--initialize", "--init-steps=dtGvp", f"--scale={SCALE}")


def compare_auto(cluster: Cluster, runs: int) -> None:
    """A machine's speed drifts by far more than the difference, so short runs take turns.

    Run at once, the side that connects sooner would start with the machine to itself.
    """
    _create(cluster)
    pairs = PAIRS_FOR_EACH_RUN * runs
    print(f"\npgbench, scale {SCALE}: auto's rate over that with the extension off, {pairs} pairs")
    for script, protocol in itertools.product(TRANSACTIONS, ("simple", "prepared")):
        options = [
            f"--builtin={script}",
            f"--protocol={protocol}",
            f"--transactions={TRANSACTIONS[script]}",
            "--client=2",
            "--no-vacuum",
        ]
        ratios = []
        with _on_one_core(cluster):
            for pair in range(pairs):
                rates = {
                    name: _rate(_pgbench(cluster, SETTINGS[name], *options))
                    for name in sorted(SETTINGS, reverse=pair % 2 == 1)
                }
                ratios.append(rates[LOADED] / rates[WITHOUT])
        low, median, high = statistics.quantiles(ratios)
        print(f"{script:12} {protocol:9} {median:.3f}, quartiles {low:.3f} and {high:.3f}")
    cluster.execute(f"DROP DATABASE {DATABASE}")


@contextlib.contextmanager
def _on_one_core(cluster: Cluster) -> Iterator[None]:
    """For new backends and clients. Waking another core takes a time that varies widely."""
    cores = os.sched_getaffinity(0)

    def allow(chosen: set[int]) -> None:
        for pid in (0, cluster.postmaster_pid() or 0):
            os.sched_setaffinity(pid, chosen)

    allow({max(cores)})
    try:
        yield
    finally:
        allow(cores)


def _rate(output: str) -> float:
    [rate] = re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)
    return float(rate)


def compare(cluster: Cluster, device: str, runs: int, cores: int) -> None:
    _create(cluster)

    repeats = max(runs, LEAST_REPEATS)
    rates: dict[str, list[float]] = {WITHOUT: [], LOADED: []}
    # The first repeat is not counted: its updates find no room in their pages.
    for repeat in range(1 + repeats):
        # Each goes first in turn, so that a drift favours neither.
        for name in sorted(rates, reverse=repeat % 2 == 1):
            _prepare(cluster, device, is_resident=name == LOADED)
            options = [f"--client={cores}", f"--jobs={cores}", f"--time={SECONDS}", "--no-vacuum"]
            output = _pgbench(cluster, SETTINGS[name], "--builtin=simple-update", *options)
            if repeat > 0:
                rates[name].append(_rate(output))
    cluster.execute(f"DROP DATABASE {DATABASE}")

    print(f"\npgbench simple-update, scale {SCALE}, {cores} clients, {repeats} runs of {SECONDS} s")
    for name, values in rates.items():
        median = statistics.median(values)
        print(f"{name:22} {median:9,.0f} tps, from {min(values):,.0f} to {max(values):,.0f}")
    ratio = statistics.median(rates[LOADED]) / statistics.median(rates[WITHOUT])
    print(f"{'ratio of the medians':22} {ratio:9.3f}")


def _prepare(cluster: Cluster, device: str, is_resident: bool) -> None:
    with cluster.connect(DATABASE, {"pg_offload.device": device}) as session:
        session.execute("TRUNCATE pgbench_history; VACUUM pgbench_accounts; CHECKPOINT")
        session.execute("SELECT offload.evict('pgbench_accounts')")
        prewarm = "SELECT offload.prewarm('pgbench_accounts', '{aid,bid,abalance}')"
        if is_resident and session.value(prewarm) == "0":
            raise RuntimeError("pgbench_accounts did not become resident")


def _pgbench(cluster: Cluster, settings: Settings, *options: str) -> str:
    environment = cluster.client_environment(DATABASE, settings)
    finished = subprocess.run(
        ["pgbench", *options], env=environment, capture_output=True, text=True
    )
    if finished.returncode != 0:
        raise RuntimeError(f"pgbench failed:\n{finished.stderr}")
    return finished.stdout
