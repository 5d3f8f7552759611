"""Readers, writers and VACUUM, each on a thread with a connection of its own."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

from harness.cluster import Cluster, Settings
from harness.residency import EAGERLY_PARALLEL, STOCK, checked_scan
from harness.session import Session, SqlError
from stress import statements

SETTINGS: Settings = {
    # The table is larger, so that LSNs are read both from buffers and from files.
    "shared_buffers": "16MB",
    "max_worker_processes": 32,
    "max_prepared_transactions": 4,
    "max_standby_streaming_delay": -1,
}

WRITERS = 2
WRITER_PAUSE_SECONDS = 0.01
MAINTENANCE_PAUSE_SECONDS = 0.05
ROWS_DIFFER = "DIFFR"

# Only a comparison that has used a resident page which is not all-visible counts.
COMPARISONS = "comparisons"
OTHERS = "further comparisons that used no such page"
# Beside a constant VACUUM about one comparison in five counts, and the share depends on timing.
MOST_OTHERS_IN_A_ROW = 1000
# By the words of checked_scan.
KINDS = {
    "streamed": "with streamed pages",
    "revalidated": "with changes found by LSN",
    "wal": "with changes found in the WAL",
    "skipped": "with skipped pages",
    "workers": "with parallel workers",
}
WRITES = "writes"
MAINTENANCE = "runs of evict, prewarm, the view or VACUUM"

Step = Callable[[Session, Random], None]


class Tally:
    def __init__(self) -> None:
        names = (COMPARISONS, *KINDS.values(), OTHERS, WRITES, MAINTENANCE)
        self.events = Counter(dict.fromkeys(names, 0))
        self.mismatches: list[str] = []
        self.others_in_a_row = 0
        self._lock = threading.Lock()

    def add(self, *events: str) -> None:
        with self._lock:
            self.events.update(events)
            if COMPARISONS in events:
                self.others_in_a_row = 0
            elif OTHERS in events:
                self.others_in_a_row += 1

    def gaps(self) -> list[str]:
        """Why the run shows too little, if it does."""
        return [f"0 {event}" for event, count in self.events.items() if not count]


class Stress:
    def __init__(self, primary: Cluster, read: Cluster, forced: Settings, *, vacuums: bool) -> None:
        """The readers connect to `read`, which is the primary or its standby."""
        self._primary, self._read = primary, read
        self._settings = {**forced, **STOCK}
        self._vacuums = vacuums
        self._tally = Tally()
        self._done = threading.Event()

    def run(self, count: int, readers: int, seed: int) -> Tally:
        """Makes at least `count` comparisons, unless one fails or they stop counting."""
        self._create_table()
        events = self._tally.events

        def read(session: Session, random: Random) -> None:
            self._compare_in_one_snapshot(session, random)
            if self._tally.others_in_a_row > MOST_OTHERS_IN_A_ROW:
                self._tally.mismatches.append(
                    "resident pages that are not all-visible are not used"
                )
            if self._tally.mismatches or events[COMPARISONS] >= count:
                self._done.set()

        steps: list[tuple[Cluster, Step]] = [(self._read, read)] * readers
        steps += [(self._read, partial(self._maintain, statements.control_cache))]
        steps += [(self._primary, partial(self._write, writer)) for writer in range(WRITERS)]
        if self._vacuums:
            steps += [(self._primary, partial(self._maintain, statements.vacuum))]
        with ThreadPoolExecutor(len(steps)) as pool:
            try:
                randoms = [Random(f"{seed} {number}") for number in range(len(steps))]
                list(pool.map(self._repeat, steps, randoms))
            finally:
                self._done.set()
        return self._tally

    def _create_table(self) -> None:
        self._primary.execute(statements.CREATE)
        if self._read is self._primary:
            return
        [[position]] = self._primary.execute("SELECT pg_current_wal_flush_lsn()")
        while self._read.execute(f"SELECT pg_last_wal_replay_lsn() >= '{position}'") != [["t"]]:
            time.sleep(0.05)

    def _repeat(self, task: tuple[Cluster, Step], random: Random) -> None:
        cluster, step = task
        try:
            with cluster.connect(settings=self._settings) as session:
                while not self._done.is_set():
                    step(session, random)
        finally:
            self._done.set()

    def _write(self, writer: int, session: Session, random: Random) -> None:
        session.execute(statements.write(random, writer, WRITERS))
        self._tally.add(WRITES)
        self._done.wait(WRITER_PAUSE_SECONDS)

    def _maintain(self, choose: Callable[[Random], str], session: Session, random: Random) -> None:
        session.execute(choose(random))
        self._tally.add(MAINTENANCE)
        self._done.wait(MAINTENANCE_PAUSE_SECONDS)

    def _compare_in_one_snapshot(self, session: Session, random: Random) -> None:
        is_primary = self._read is self._primary
        level = "SERIALIZABLE" if is_primary and random.random() < 0.2 else "REPEATABLE READ"
        session.execute(
            f"{EAGERLY_PARALLEL}; SET min_parallel_table_scan_size = 0;"
            f"SET max_parallel_workers_per_gather = {2 if random.random() < 0.05 else 0};"
            f"SET pg_offload.find_changes = {random.choice(['wal', 'wal', 'pages', 'auto'])};"
            f"BEGIN ISOLATION LEVEL {level}"
        )
        if is_primary and level == "REPEATABLE READ" and random.random() < 0.1:
            session.execute(statements.OWN_WRITE)
        # Now and then a snapshot grows old while others fill the cache.
        for _ in range(random.choice([1] * 9 + [8])):
            try:
                pages = checked_scan(session, statements.query(random))
            except SqlError as error:
                if error.message.sqlstate != ROWS_DIFFER:
                    raise
                self._tally.mismatches.append(f"{level}: {error.message.detail}")
                break
            if pages["resident"] > 0 and pages["unvacuumed"] > pages["streamed"]:
                self._tally.add(COMPARISONS, *(KINDS[kind] for kind in pages if kind in KINDS))
            else:
                self._tally.add(OTHERS)
        session.execute("ROLLBACK")
