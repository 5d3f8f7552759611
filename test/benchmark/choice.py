"""Whether `auto` is as fast as the best of stock and each device, cold and warm."""

import contextlib
import functools
import statistics
import string
from collections.abc import Mapping
from typing import NamedTuple

from benchmark import postgres, workload
from benchmark.postgres import Measurement
from benchmark.report import Report
from harness.cluster import Cluster
from harness.plans import devices_in, explain, shows_offload, starts_on_host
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


def compare(
    cluster: Cluster, queries: Mapping[str, str], stock: Mapping[str, Measurement], runs: int
) -> bool:
    """Says whether every answer was stock's."""
    postgres.wait_for_speeds(cluster)
    devices = sorted({"cpu", postgres.best_device(cluster)})
    print()
    report = Report(["stock", *devices], ["auto"], heading="choice", label_width=24)
    all_agree = True
    for name, query in queries.items():
        with contextlib.ExitStack() as stack:
            # A forced device waits for its kernels, so `auto` finds them built.
            sessions = {
                side: stack.enter_context(cluster.connect(settings={"pg_offload.device": side}))
                for side in (*devices, "auto")
            }
            states = {
                "cold": _time(sessions, query, runs, is_cold=True),
                "warm": _warm(sessions, query, runs * WARM_RUNS_FOR_EACH_COLD),
            }
        for state, trials in states.items():
            times = {"stock": stock[name].milliseconds}
            times |= {side: trials[side].milliseconds for side in sessions}
            agrees = all(
                rows == stock[name].rows for trial in trials.values() for rows in trial.answers
            )
            all_agree &= agrees
            verdict = "  SLOWER" if times["auto"] > TOLERANCE * min(times.values()) else ""
            marks = {"auto": "" if agrees else "!"}
            report.add(f"{name}, {state}", times, marks, trials["auto"].devices + verdict)
    report.print_legend()
    return all_agree


def devices_of(session: Session, query: str) -> str:
    """Runs the query, since only a run shows whether it falls back."""
    plan = explain(session, query, "ANALYZE, TIMING OFF")
    return ", ".join(devices_in(plan)) if shows_offload(plan) else "stock"


def _warm(sessions: Mapping[str, Session], query: str, runs: int) -> dict[str, Trial]:
    """`auto` fills the cache by itself, and is timed before any other device has the columns."""
    auto = sessions["auto"]
    workload.evict(auto, query)
    for _ in range(FILLING_RUNS):
        auto.execute(query)
    chosen = devices_of(auto, query).rstrip(string.digits)
    first = {side: session for side, session in sessions.items() if side in ("auto", chosen)}
    others = {side: session for side, session in sessions.items() if side not in first}
    return _time(first, query, runs, is_cold=False) | _time(others, query, runs, is_cold=False)


def _time(
    sessions: Mapping[str, Session], query: str, runs: int, is_cold: bool
) -> dict[str, Trial]:
    """The sides take turns, so that a drift favours none."""

    def ready(side: str) -> Session:
        if is_cold:
            workload.evict(sessions[side], query)
        return sessions[side]

    def is_built(side: str, sql: str) -> bool:
        return not starts_on_host(ready(side), sql)

    for side in sessions:
        postgres.wait_for_kernels(functools.partial(is_built, side), query, BUILD_SECONDS)
    rounds = [{side: ready(side).timed(query) for side in sessions} for _ in range(runs)]
    return {
        side: Trial(
            statistics.median(results[side][1] for results in rounds),
            [results[side][0] for results in rounds],
            devices_of(ready(side), query),
        )
        for side in sessions
    }
