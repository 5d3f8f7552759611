"""Runs numbered cases, side by side, until enough expressions have been compared."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from random import Random

from fuzz import table
from fuzz.case import Case
from fuzz.distinct_counts import draw_distinct_count
from fuzz.groupings import draw_grouping
from fuzz.joins import draw_join
from fuzz.oracle import MismatchError, Oracle, Tally
from fuzz.rankings import draw_ranking
from fuzz.scans import draw_scan
from fuzz.shrinking import shrink
from harness.cluster import Cluster, Settings

# Each takes the names of the collations that it may use.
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


class Campaign:
    """A case depends only on the seed and its number, and not on how many run at once."""

    def __init__(
        self,
        seed: int,
        expressions: int,
        forced: Settings,
        on_failure: Callable[[str], object] = lambda _script: None,
    ) -> None:
        self.tally = Tally()
        self.failures: list[str] = []
        self._seed = seed
        self._expressions = expressions
        self._forced = forced
        self._on_failure = on_failure
        self._rows = table.generate_rows(seed)
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for job in as_completed([pool.submit(self._work) for _ in range(jobs)]):
                    job.result()
            finally:
                self._stopped = True

    def summary(self) -> str:
        tally, counts = self.tally, self.tally.counts
        return (
            f"{len(tally.offloaded | tally.declined)} distinct expressions, "
            f"{len(tally.offloaded)} offloaded; {counts['comparisons']} comparisons, "
            f"{counts['errors']} of errors; "
            f"{counts['rechecks'] / max(counts['rows'], 1):.1%} of rows rechecked; "
            f"{len(self.failures)} mismatches"
        )

    def _work(self) -> None:
        with contextlib.ExitStack() as stack:
            cluster = stack.enter_context(Cluster(_CLUSTER_SETTINGS))
            stock = stack.enter_context(cluster.connect(settings={"pg_offload.enabled": "off"}))
            collations = table.create(stock, self._rows)
            oracle = Oracle(stock, stack.enter_context(cluster.connect(settings=self._forced)))
            while number := self._next_number():
                try:
                    self._run_case(oracle, number, collations)
                except Exception as error:
                    log = cluster.log.read_text(errors="replace")[-3000:]
                    error.add_note(
                        f"In case {number} of seed {self._seed}. The server's log:\n{log}"
                    )
                    raise

    def _next_number(self) -> int | None:
        with self._lock:
            is_done = len(self.tally.offloaded) >= self._expressions
            if is_done or self._stopped or len(self.failures) >= MAX_FAILURES:
                return None
            if len(self.tally.declined) > 100 + len(self.tally.offloaded):
                raise RuntimeError("most expressions are not offloaded")
            return next(self._numbers)

    def _run_case(self, oracle: Oracle, number: int, collations: Sequence[str]) -> None:
        random = Random(f"case {number} of {self._seed}")
        case = random.choice(KINDS)(random, collations)
        tally = oracle.tally = Tally()
        try:
            case.check(oracle)
        except MismatchError as mismatch:
            # What shrinking compares does not count.
            oracle.tally = Tally()
            script = f"-- Case {number} of seed {self._seed}\n{shrink(oracle, case, mismatch)}\n"
            self.failures.append(script)
            self._on_failure(script)
        with self._lock:
            self.tally.add(tally)
