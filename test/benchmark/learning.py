"""How `auto` fares against stock, from a query's first run until it has settled."""

import argparse
import itertools
import re
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchmark import postgres, residency
from harness.cluster import Cluster, Settings
from harness.session import Session

FIRST_RUNS = 20
# Past these many milliseconds of stock's runs, its earlier times stand in for further ones.
PAIRED_MS = 1500
LEAST_PAIRS = 3
SETTLED_MS, LEAST_SETTLED_RUNS, MOST_SETTLED_RUNS = 600, 5, 200
CHOICES = "SELECT DISTINCT choice FROM offload.queries WHERE stock_calls + device_calls > 1"

HEADING = (
    f"{'':44} {'stock':>9} {'settled':>9} {'first 20':>9} {'worst':>7} {'5th run':>9} {'forced':>9}"
)


@dataclass
class Pair:
    stock: float
    auto: float


class Race:
    """Runs a query in stock and under `auto` in turn, with each of its values."""

    def __init__(self, stock: Session, auto: Session, query: str, is_prepared: bool) -> None:
        self._sides = {"stock": stock, "auto": auto}
        found = re.search(r"-- values: (.*)", query)
        values = found[1].split() if found else [""]
        statements = [query.replace("$1", value) for value in values]
        if is_prepared:
            for session in (stock, auto):
                session.execute(
                    f"DEALLOCATE ALL; PREPARE raced {'(int)' if found else ''} AS {query}"
                )
            statements = [f"EXECUTE raced{f'({value})' if found else ''}" for value in values]
        self._statements = itertools.cycle(statements)
        self._stock_times: dict[str, list[float]] = {statement: [] for statement in statements}
        self.counts_agree = True

    def pairs(self) -> Iterator[Pair]:
        for run, statement in enumerate(self._statements):
            known = self._stock_times[statement]
            is_paired = (
                len(known) < LEAST_PAIRS or sum(map(sum, self._stock_times.values())) < PAIRED_MS
            )
            # Each goes first in turn, so that a drift favours neither.
            order = sorted(self._sides if is_paired else ["auto"], reverse=run % 2 == 0)
            results = {side: self._sides[side].timed(statement) for side in order}
            if is_paired:
                known.append(results["stock"][1])
                self.counts_agree &= len(results["stock"][0]) == len(results["auto"][0])
            yield Pair(known[-1] if is_paired else statistics.median(known), results["auto"][1])


def compare(
    cluster: Cluster,
    database: str,
    queries: Mapping[str, str],
    arguments: argparse.Namespace,
    settings: Settings | None = None,
) -> bool:
    """With `settings`, no query runs on a forced device. Says whether the sides agreed."""
    postgres.wait_for_devices(cluster)
    common = {"jit": "off", **(settings or {})}
    all_agree = True
    print(f"\n{HEADING}")
    with (
        cluster.connect(database, {**common, **postgres.STOCK}) as stock,
        cluster.connect(database, {**common, "pg_offload.device": "auto"}) as auto,
    ):
        for name, query in queries.items():
            forced = None if settings else _best_forced(cluster, database, query, arguments)
            for state, protocol in itertools.product(arguments.state, arguments.protocol):
                residency.evict(auto, query)
                if state == "resident":
                    residency.make_resident(auto, query)
                auto.execute("SELECT offload.reset_queries()")
                race = Race(stock, auto, query, protocol == "prepared")
                first = list(itertools.islice(race.pairs(), FIRST_RUNS))
                # Builds and fills are not part of the settled state.
                postgres.wait_until_quiet(stock)
                settled = _settled_pairs(race)
                all_agree &= race.counts_agree
                choices = auto.execute(CHOICES)
                label = f"{name}, {state}, {protocol}"
                print(
                    _row(label, first, settled, forced),
                    *(choice for [choice] in choices),
                    flush=True,
                )
    return all_agree


def _best_forced(
    cluster: Cluster, database: str, query: str, arguments: argparse.Namespace
) -> float:
    """This also builds the kernels."""
    times = []
    for device in arguments.device or sorted({"cpu", postgres.best_device(cluster)}):
        with cluster.connect(database, {"jit": "off", "pg_offload.device": device}) as session:
            session.execute(query)
            postgres.run_until_fused(session, query)
            times.append(statistics.median(session.timed(query)[1] for _ in range(arguments.runs)))
    return min(times)


def _settled_pairs(race: Race) -> list[Pair]:
    pairs: list[Pair] = []
    for pair in itertools.islice(race.pairs(), MOST_SETTLED_RUNS):
        pairs.append(pair)
        if len(pairs) >= LEAST_SETTLED_RUNS and sum(one.auto for one in pairs) > SETTLED_MS:
            break
    return pairs


def _row(label: str, first: list[Pair], settled: list[Pair], forced: float | None) -> str:
    # The machine's speed drifts less between two neighbouring runs than over all of them.
    stock = statistics.median(pair.stock for pair in settled)
    auto = stock * statistics.median(pair.auto / pair.stock for pair in settled)
    first_stock, first_auto = sum(pair.stock for pair in first), sum(pair.auto for pair in first)
    worst = max(first + settled, key=lambda pair: pair.auto - 3 * pair.stock)
    fifth = first[4].auto
    misses = {
        "SETTLED": auto > 1.25 * stock + 0.03,
        "FIRST": first_auto > 1.25 * first_stock + 5,
        "SINGLE": worst.auto > 3 * worst.stock + 5,
        "GAIN": forced is not None and fifth > 1.5 * forced,
    }
    ratio = max(pair.auto / pair.stock for pair in first + settled)
    figures = (
        f"{stock:9.2f} {auto:9.2f} {first_auto / first_stock:8.2f}x {ratio:6.1f}x {fifth:9.2f}"
    )
    shown = "-" if forced is None else f"{forced:.2f}"
    missed = " ".join(name for name, is_missed in misses.items() if is_missed)
    return f"{label:44} {figures} {shown:>9} {missed}"
