"""Readers, writers and VACUUM, each on a thread with a connection of its own."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

from harness.cluster import Cluster, Settings
from harness.residency import EAGERLY_PARALLEL, STOCK, checked_scan
from harness.session import Session, SqlError
from stress import statements

# The table is larger, so that LSNs are read both from buffers and from files.
SETTINGS: Settings = {"shared_buffers": "16MB", "max_worker_processes": 32}

WRITERS = 2
WRITER_PAUSE_SECONDS = 0.01
VACUUM_PAUSE_SECONDS = 0.05
ROWS_DIFFER = "DIFFR"

COMPARISONS = "comparisons"
# By the words of checked_scan.
KINDS = {
    "resident": "with resident pages",
    "streamed": "with streamed pages",
    "revalidated": "with revalidated pages",
    "skipped": "with skipped pages",
    "workers": "with parallel workers",
}
WRITES = "writes"
MAINTENANCE = "runs of VACUUM, evict, prewarm or the view"


class Tally:
    def __init__(self) -> None:
        names = (COMPARISONS, *KINDS.values(), WRITES, MAINTENANCE)
        self.events = Counter(dict.fromkeys(names, 0))
        self.mismatches: list[str] = []
        self._lock = threading.Lock()

    def add(self, *events: str) -> None:
        with self._lock:
            self.events.update(events)

    def gaps(self) -> list[str]:
        """Why the run shows too little, if it does."""
        gaps = [f"0 {event}" for event, count in self.events.items() if not count]
        if 2 * self.events[KINDS["resident"]] < self.events[COMPARISONS]:
            gaps.append("most comparisons used no resident page")
        return gaps


def run(cluster: Cluster, forced: Settings, count: int, readers: int, seed: int) -> Tally:
    """Makes at least `count` comparisons, unless one fails."""
    tally = Tally()
    done = threading.Event()

    def read(session: Session, random: Random) -> None:
        _compare_in_one_snapshot(session, random, tally)
        if tally.mismatches or tally.events[COMPARISONS] >= count:
            done.set()

    def write(writer: int, session: Session, random: Random) -> None:
        session.execute(statements.write(random, writer, WRITERS))
        tally.add(WRITES)
        done.wait(WRITER_PAUSE_SECONDS)

    def maintain(session: Session, random: Random) -> None:
        session.execute(statements.maintain(random))
        tally.add(MAINTENANCE)
        done.wait(VACUUM_PAUSE_SECONDS)

    def repeat(number: int, step: Callable[[Session, Random], None]) -> None:
        random = Random(f"{seed} {number}")
        try:
            with cluster.connect(settings={**forced, **STOCK}) as session:
                while not done.is_set():
                    step(session, random)
        finally:
            done.set()

    with cluster.connect(settings=STOCK) as session:
        session.execute(statements.CREATE)
    steps: list[Callable[[Session, Random], None]] = [read] * readers
    steps += [maintain, *(partial(write, writer) for writer in range(WRITERS))]
    with ThreadPoolExecutor(len(steps)) as pool:
        try:
            list(pool.map(repeat, range(len(steps)), steps))
        finally:
            done.set()
    return tally


def _compare_in_one_snapshot(session: Session, random: Random, tally: Tally) -> None:
    level = random.choice(["REPEATABLE READ"] * 4 + ["SERIALIZABLE"])
    is_parallel = random.random() < 0.1
    session.execute(
        f"{EAGERLY_PARALLEL}; SET min_parallel_table_scan_size = 0;"
        f"SET max_parallel_workers_per_gather = {2 if is_parallel else 0};"
        f"BEGIN ISOLATION LEVEL {level}"
    )
    # Now and then a snapshot grows old while others fill the cache.
    for _ in range(random.choice([1] * 9 + [8])):
        query = statements.query(random)
        try:
            pages = checked_scan(session, query)
        except SqlError as error:
            if error.message.sqlstate != ROWS_DIFFER:
                raise
            tally.mismatches.append(f"{level}: {error.message.detail}")
            break
        tally.add(COMPARISONS, *(KINDS[kind] for kind in pages))
    session.execute("ROLLBACK")
