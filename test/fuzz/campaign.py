"""Runs numbered cases, side by side, until enough expressions and plans have been compared."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from random import Random

from fuzz import table
from fuzz.case import Case
from fuzz.distinct_counts import draw_distinct_count
from fuzz.groupings import draw_grouping
from fuzz.joins import draw_join
from fuzz.oracle import MismatchError, Oracle
from fuzz.plans.case import check_plan
from fuzz.rankings import draw_ranking
from fuzz.scans import draw_scan
from fuzz.shrinking import shrink
from fuzz.tally import Tally
from harness.cluster import Cluster, Settings

# The kinds of case that test expressions. Each takes the names of the collations that it may use.
KINDS: Sequence[Callable[[Random, Sequence[str]], Case]] = [
    *3 * [draw_scan],
    *2 * [draw_grouping],
    *2 * [draw_ranking],
    *2 * [draw_join],
    draw_distinct_count,
]

MAX_FAILURES = 10

_CLUSTER_SETTINGS: Settings = {
    # Rows are compared in order.
    "max_parallel_workers_per_gather": 0,
    "synchronize_seqscans": "off",
    "statement_timeout": "300s",
    "client_min_messages": "warning",
    "log_min_messages": "fatal",
}


@dataclass(frozen=True)
class Goal:
    # How many distinct expressions to offload, and then how many plans to draw.
    expressions: int
    plans: int
    shrink_seconds: float = 60


class Campaign:
    """A case depends only on the seed and its number, and not on how many run at once."""

    def __init__(
        self,
        seed: int,
        goal: Goal,
        forced: Settings,
        on_failure: Callable[[str], object] = lambda _script: None,
    ) -> None:
        self.tally = Tally()
        self.failures: list[str] = []
        self._seed = seed
        self._goal = goal
        self._forced = forced
        self._on_failure = on_failure
        self._rows = table.generate_rows(seed)
        self._numbers = itertools.count(1)
        self._plan_numbers = iter(range(1, goal.plans + 1))
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for job in as_completed([pool.submit(self._work) for _ in range(jobs)]):
                    job.result()
            finally:
                self._stopped = True
        for shortfall in self.tally.shortfalls():
            self._fail("The campaign", f"-- Too little was tested: {shortfall}.")

    def summary(self) -> str:
        return f"{self.tally.summary()}; {len(self.failures)} failures"

    def _work(self) -> None:
        with Cluster(_CLUSTER_SETTINGS) as cluster, Oracle(cluster, self._forced) as oracle:
            collations = table.create(oracle.stock, self._rows)
            while name := self._next_case():
                oracle.tally = Tally()
                try:
                    if name.startswith("plan"):
                        self._run_plan(oracle, name)
                    else:
                        self._run_case(oracle, name, collations)
                except Exception as error:
                    log = cluster.log.read_text(errors="replace")[-3000:]
                    error.add_note(f"In {name}. The server's log:\n{log}")
                    raise
                with self._lock:
                    self.tally.add(oracle.tally)

    def _next_case(self) -> str | None:
        """Its name, which is also the seed of what it draws."""
        with self._lock:
            if self._stopped or len(self.failures) >= MAX_FAILURES or self.tally.shortfalls():
                return None
            if len(self.tally.offloaded) < self._goal.expressions:
                return f"case {next(self._numbers)} of {self._seed}"
            number = next(self._plan_numbers, None)
            return f"plan {number} of {self._seed}" if number else None

    def _run_case(self, oracle: Oracle, name: str, collations: Sequence[str]) -> None:
        random, tally = Random(name), oracle.tally
        case = random.choice(KINDS)(random, collations)
        try:
            case.check(oracle)
        except MismatchError as mismatch:
            with oracle.not_counting():
                self._fail(name, shrink(oracle, case, mismatch))
        if tally.fallbacks:
            tally.offloaded, tally.declined = set(), tally.declined | tally.offloaded

    def _run_plan(self, oracle: Oracle, name: str) -> None:
        if script := check_plan(oracle, Random(name), self._goal.shrink_seconds):
            self._fail(name, script)
        counts = oracle.tally.counts
        counts["plans"] += 1
        if counts["with steps"] and not counts["fell back"]:
            counts["offloaded plans"] += 1
            counts["whole plans"] += bool(counts["in one piece"])

    def _fail(self, name: str, script: str) -> None:
        failure = f"-- {name.capitalize()}\n{script}\n"
        self.failures.append(failure)
        self._on_failure(failure)
