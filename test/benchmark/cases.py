"""The states in which the cache has least to offer, each beside stock in the same state."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping, Sequence

from benchmark import changes, pgbench, postgres, residency
from benchmark.datasets.dataset import Dataset, Site
from benchmark.report import Report
from harness.cluster import Settings
from harness.plans import explain, shows_offload
from harness.session import Session

NAMES = [
    "size",
    "first-run",
    "small-buffers",
    "restart",
    "unvacuumed",
    "updates",
    "writers",
    "pgbench",
]
CHANGE_TABLES = {"unvacuumed", "updates", "writers"}
SMALL_BUFFERS = "128MB"
RESTART_SECONDS = 60
# The compute server notes its columns every few seconds.
SAVING_SECONDS = 10
WRITING_SECONDS = 20
PAUSE_SECONDS = 0.1

# Returns the offloaded time, and a note.
Timer = Callable[[Session, str], tuple[float, str]]


class Cases:
    def __init__(
        self,
        dataset: Dataset,
        site: Site,
        queries: Mapping[str, str],
        device: str,
        arguments: argparse.Namespace,
    ) -> None:
        self._dataset, self._site, self._queries = dataset, site, queries
        self._device, self._arguments = device, arguments
        self._all_agree = True
        self._plans: list[str] = []

    def run(self, shared_buffers: str) -> bool:
        """Says whether every offloaded answer was stock's."""
        site, texts = self._site, list(self._queries.values())
        chosen = set(NAMES if "all" in self._arguments.cases else self._arguments.cases)
        tables = [changes.Table.describe(site, name) for name in self._dataset.tables(site, texts)]
        sizes = [self._size(name) for name in self._queries] if "size" in chosen else []
        if chosen & CHANGE_TABLES:
            self._dataset.mark_as_changed(site, texts)
        if chosen - {"size", "pgbench"}:
            self._time_states(chosen, tables, shared_buffers)
        print("", *sizes, *self._plans, sep="\n")
        if "pgbench" in chosen:
            pgbench.compare(site.cluster, self._device, self._arguments.runs, site.cores)
        return self._all_agree

    def _time_states(
        self, chosen: set[str], tables: Sequence[changes.Table], shared_buffers: str
    ) -> None:
        site, texts = self._site, list(self._queries.values())
        print()
        report = Report(["stock"], [self._device], heading="query, state", label_width=44)

        def measure(state: str, timer: Timer) -> None:
            for name in self._queries:
                self._add_row(report, name, state, timer)

        measure("clean", self._time_warm)
        if "first-run" in chosen:
            measure("first run", self._time_first_run)
        if "small-buffers" in chosen:
            site.cluster.restart({"shared_buffers": SMALL_BUFFERS})
            postgres.wait_for_devices(site.cluster)
            measure(f"shared_buffers = {SMALL_BUFFERS}", self._time_warm)
            site.cluster.restart({"shared_buffers": shared_buffers})
        if "restart" in chosen:
            self._restart_warm()
            measure(f"{RESTART_SECONDS} s after a restart", _time_very_first)
        self._dataset.prewarm(site, texts)
        if "unvacuumed" in chosen:
            changes.unvacuum(site, tables)
            measure("no page all-visible", self._time_from_third_run)
        if "updates" in chosen:
            for share in (0.01, 0.09):
                changes.update(site, tables, share)
                measure("1% updated" if share == 0.01 else "10% updated", self._time_from_third_run)
        if "writers" in chosen:
            with changes.writing(site, tables) as writer:
                measure("writers", lambda session, query: _time_beside(writer, session, query))
        report.print_legend()

    def _add_row(self, report: Report, name: str, state: str, timer: Timer) -> None:
        query = self._queries[name]
        with self._connect() as session:
            offloaded, note = timer(session, query)
            plan = explain(session, query, "ANALYZE")
            session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            answer = session.execute(query)
            session.execute("SET pg_offload.enabled = off")
            runs = [session.timed(query) for _ in range(1 + self._arguments.stock_runs)]
        agrees = answer == runs[0][0]
        self._all_agree &= agrees
        if self._arguments.explain:
            self._plans.append(f"\n{name}, {state}:\n{plan}")
        stock = statistics.median(milliseconds for _, milliseconds in runs[1:] or runs)
        marks = ("" if shows_offload(plan) else "S") + ("" if agrees else "!")
        times = {"stock": stock, self._device: offloaded}
        report.add(f"{name}, {state}", times, {"stock": "", self._device: marks}, note=note)

    def _time_warm(self, session: Session, query: str) -> tuple[float, str]:
        return postgres.measure(session, query, self._arguments.runs).milliseconds, ""

    def _time_first_run(self, session: Session, query: str) -> tuple[float, str]:
        times = []
        for _ in range(self._arguments.runs):
            residency.evict(session, query)
            times.append(session.timed(query)[1])
        return statistics.median(times), ""

    def _time_from_third_run(self, session: Session, query: str) -> tuple[float, str]:
        first, second, *rest = (session.timed(query)[1] for _ in range(2 + self._arguments.runs))
        return statistics.median(rest), f"runs 1 to 3: {first:.1f}, {second:.1f}, {rest[0]:.1f}"

    def _restart_warm(self) -> None:
        remembering: Settings = {
            "pg_offload.autoprewarm": "on",
            "shared_preload_libraries": "pg_offload",
        }
        self._site.cluster.restart(remembering)
        postgres.wait_for_devices(self._site.cluster)
        with self._connect() as session:
            for query in self._queries.values():
                self._time_warm(session, query)
        time.sleep(SAVING_SECONDS)
        self._site.cluster.restart()
        time.sleep(RESTART_SECONDS)

    def _size(self, name: str) -> str:
        query = self._queries[name]
        with self._connect() as session:
            residency.evict(session, query)
            session.execute(query)
            tables = session.execute(
                "SELECT table_name, round(sum(bytes::numeric / rows), 2),"
                " string_agg(column_name || ' ' || round(bytes::numeric / rows, 2), ', ')"
                " FROM offload.cache GROUP BY 1"
            )
        return "\n".join(
            f"{name} keeps {total} bytes a row of {table}: {columns}"
            for table, total, columns in tables
            if table in self._dataset.tables(self._site, [query])
        )

    def _connect(self) -> Session:
        return self._site.cluster.connect(self._site.database, {"pg_offload.device": self._device})


def _time_very_first(session: Session, query: str) -> tuple[float, str]:
    first, second = (session.timed(query)[1] for _ in range(2))
    return first, f"the second run: {second:.1f}"


def _time_beside(writer: changes.Writer, session: Session, query: str) -> tuple[float, str]:
    started, rows = time.monotonic(), writer.rows
    times = []
    while time.monotonic() < started + WRITING_SECONDS:
        times.append(session.timed(query)[1])
        time.sleep(PAUSE_SECONDS)
    rate = (writer.rows - rows) / (time.monotonic() - started)
    slow = statistics.quantiles(times, n=10)[-1]
    return statistics.median(times), f"{rate:.0f} updates a second; 9 of 10 runs within {slow:.1f}"
