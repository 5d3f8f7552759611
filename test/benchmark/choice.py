"""Whether `auto` is as fast as the best of stock and each device, cold and warm."""

import re
import statistics
from collections.abc import Callable, Mapping
from typing import NamedTuple

from benchmark import postgres, workload
from benchmark.report import Report
from harness.cluster import Cluster
from harness.plans import explain, starts_on_host
from harness.session import Rows, Session

TOLERANCE = 1.2
BUILD_SECONDS = 20
# `auto` fills the cache only for a table that is scanned repeatedly.
FILLING_RUNS = 3
WARM_RUNS_FOR_EACH_COLD = 5


class Trial(NamedTuple):
    milliseconds: float
    answers: list[Rows]
    devices: str


def compare(cluster: Cluster, queries: Mapping[str, str], runs: int) -> bool:
    """Says whether every answer was stock's."""
    postgres.wait_for_speeds(cluster)
    devices = sorted({"cpu", postgres.best_device(cluster)})
    print()
    report = Report(["stock", *devices], ["auto"], heading="choice", label_width=24)
    all_agree = True
    for name, query in queries.items():
        with cluster.connect(settings={**workload.STOCK, "jit": "off"}) as session:
            answer, stock = session.timed(query)
        states: dict[str, dict[str, Trial]] = {"cold": {}, "warm": {}}
        # A forced device waits for its kernels, so `auto` finds them built.
        for device in (*devices, "auto"):
            with cluster.connect(settings={"pg_offload.device": device, "jit": "off"}) as session:
                states["cold"][device] = _cold(session, query, runs)
                states["warm"][device] = _warm(session, query, runs * WARM_RUNS_FOR_EACH_COLD)
        for state, trials in states.items():
            times = {"stock": stock} | {side: trials[side].milliseconds for side in trials}
            agrees = all(rows == answer for trial in trials.values() for rows in trial.answers)
            all_agree &= agrees
            verdict = "  SLOWER" if times["auto"] > TOLERANCE * min(times.values()) else ""
            marks = {"auto": "" if agrees else "!"}
            report.add(f"{name}, {state}", times, marks, trials["auto"].devices + verdict)
    report.print_legend()
    return all_agree


def _cold(session: Session, query: str, runs: int) -> Trial:
    return _time(session, query, runs, before=lambda: workload.evict(session, query))


def _warm(session: Session, query: str, runs: int) -> Trial:
    for _ in range(FILLING_RUNS):
        session.execute(query)
    return _time(session, query, runs, before=lambda: None)


def _time(session: Session, query: str, runs: int, before: Callable[[], None]) -> Trial:
    def is_built(sql: str) -> bool:
        before()
        return not starts_on_host(session, sql)

    postgres.wait_for_kernels(is_built, query, BUILD_SECONDS)
    results = []
    for _ in range(runs):
        before()
        results.append(session.timed(query))
    before()
    chosen = sorted(set(re.findall(r"^ *Device: (.*)", explain(session, query), re.MULTILINE)))
    return Trial(
        statistics.median(milliseconds for _, milliseconds in results),
        [rows for rows, _ in results],
        ", ".join(chosen) or "stock",
    )
