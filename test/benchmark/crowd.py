"""The workload from many connections at once, under `auto`."""

import itertools
import statistics
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from benchmark.postgres import Measurement
from harness.cluster import Cluster

CONNECTIONS = 64
SECONDS = 20
# `auto` may wait for a query's fourth run before it builds the kernel and fills the cache.
WARMING_ROUNDS = 6


def compare(cluster: Cluster, queries: Mapping[str, str], stock: Mapping[str, Measurement]) -> bool:
    """Says whether every answer was stock's. An error ends the benchmark."""
    wrong: list[str] = []

    def client(number: int, seconds: float) -> list[tuple[str, float]]:
        """Runs every query equally often, so that the mix is the same for any number of clients."""
        names = list(queries)
        names = names[number % len(names) :] + names[: number % len(names)]
        times = []
        deadline = time.monotonic() + seconds
        with cluster.connect(settings={"pg_offload.device": "auto"}) as own:
            while time.monotonic() < deadline:
                for name in names:
                    rows, milliseconds = own.timed(queries[name])
                    times.append((name, milliseconds))
                    if rows != stock[name].rows:
                        wrong.append(name)
        return times

    for _ in range(WARMING_ROUNDS):
        client(0, SECONDS / WARMING_ROUNDS)
    print()
    for count in (1, CONNECTIONS):
        started = time.monotonic()
        with ThreadPoolExecutor(count) as pool:
            times = list(itertools.chain(*pool.map(client, range(count), [SECONDS] * count)))
        rate = len(times) / (time.monotonic() - started)
        medians = [statistics.median(ms for own, ms in times if own == name) for name in queries]
        print(
            f"{count:3} connections: {len(times)} queries, {rate:.1f} a second, "
            f"{len(wrong)} wrong; medians from {min(medians):.0f} to {max(medians):.0f} ms"
        )
    return not wrong
