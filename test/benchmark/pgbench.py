"""What the extension, and a resident table, cost short transactions."""

import itertools
import re
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import Cluster, Settings

DATABASE = "pgbench"
SCALE = 10
SECONDS = 3
LEAST_REPEATS = 5
WITHOUT = "without the extension"
RESIDENT = "on a resident table"
SETTINGS: dict[str, Settings] = {WITHOUT: {"session_preload_libraries": ""}, RESIDENT: {}}


def _create(cluster: Cluster) -> None:
    cluster.execute(f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}")
    cluster.execute("CREATE EXTENSION pg_offload", DATABASE)
    _pgbench(cluster, {}, "--initialize", "--init-steps=dtGvp", f"--scale={SCALE}")


def compare_auto(cluster: Cluster, runs: int, cores: int) -> None:
    """A machine's speed drifts by far more than the difference, so the two sides run at once."""
    _create(cluster)
    print(
        f"\npgbench, scale {SCALE}, {cores} clients: auto's rate over that with the extension off"
    )
    for script, protocol in itertools.product(("select-only", "tpcb-like"), ("simple", "prepared")):
        options = [
            f"--builtin={script}",
            f"--protocol={protocol}",
            f"--client={cores}",
            "--no-vacuum",
        ]
        ratios = []
        with ThreadPoolExecutor(2) as pool:
            for _ in range(max(runs, LEAST_REPEATS)):
                sides = [
                    pool.submit(_pgbench, cluster, settings, *options, f"--time={SECONDS}")
                    for settings in SETTINGS.values()
                ]
                without, auto = (_rate(side.result()) for side in sides)
                ratios.append(auto / without)
        spread = f"from {min(ratios):.3f} to {max(ratios):.3f}"
        print(f"{script:12} {protocol:9} {statistics.median(ratios):.3f}, {spread}")
    cluster.execute(f"DROP DATABASE {DATABASE}")


def _rate(output: str) -> float:
    [rate] = re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)
    return float(rate)


def compare(cluster: Cluster, device: str, runs: int, cores: int) -> None:
    _create(cluster)

    repeats = max(runs, LEAST_REPEATS)
    rates: dict[str, list[float]] = {WITHOUT: [], RESIDENT: []}
    # The first repeat is not counted: its updates find no room in their pages.
    for repeat in range(1 + repeats):
        # Each goes first in turn, so that a drift favours neither.
        for name in sorted(rates, reverse=repeat % 2 == 1):
            _prepare(cluster, device, is_resident=name == RESIDENT)
            options = [f"--client={cores}", f"--jobs={cores}", f"--time={SECONDS}", "--no-vacuum"]
            output = _pgbench(cluster, SETTINGS[name], "--builtin=simple-update", *options)
            if repeat > 0:
                rates[name].append(_rate(output))
    cluster.execute(f"DROP DATABASE {DATABASE}")

    print(f"\npgbench simple-update, scale {SCALE}, {cores} clients, {repeats} runs of {SECONDS} s")
    for name, values in rates.items():
        median = statistics.median(values)
        print(f"{name:22} {median:9,.0f} tps, from {min(values):,.0f} to {max(values):,.0f}")
    ratio = statistics.median(rates[RESIDENT]) / statistics.median(rates[WITHOUT])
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
