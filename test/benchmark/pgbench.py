"""What a resident table costs its writers."""

import re
import statistics
import subprocess

from harness.cluster import Cluster, Settings

DATABASE = "pgbench"
SCALE = 10
SECONDS = 3
LEAST_REPEATS = 5
WITHOUT = "without the extension"
RESIDENT = "on a resident table"
SETTINGS: dict[str, Settings] = {WITHOUT: {"session_preload_libraries": ""}, RESIDENT: {}}


def compare(cluster: Cluster, device: str, runs: int, cores: int) -> None:
    cluster.execute(f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}")
    cluster.execute("CREATE EXTENSION pg_offload", DATABASE)
    _pgbench(cluster, {}, "--initialize", "--init-steps=dtGvp", f"--scale={SCALE}")

    repeats = max(runs, LEAST_REPEATS)
    rates: dict[str, list[float]] = {WITHOUT: [], RESIDENT: []}
    # The first repeat is not counted: its updates find no room in their pages.
    for repeat in range(1 + repeats):
        # Each goes first in turn, so that a drift favours neither.
        for name in sorted(rates, reverse=repeat % 2 == 1):
            _prepare(cluster, device, is_resident=name == RESIDENT)
            options = [f"--client={cores}", f"--jobs={cores}", f"--time={SECONDS}", "--no-vacuum"]
            output = _pgbench(cluster, SETTINGS[name], "--builtin=simple-update", *options)
            [rate] = re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)
            if repeat > 0:
                rates[name].append(float(rate))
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
