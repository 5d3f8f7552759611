"""The states in which the cache has least to offer, each beside stock in the same state."""

import re
import statistics
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmark import changes, parallel, pgbench, postgres, workload
from benchmark.report import Report
from harness.cluster import Cluster
from harness.plans import explain, shows_offload
from harness.session import Session

NAMES = ["size", "first-run", "small-buffers", "tail", "updates", "writers", "pgbench"]
CHANGE_TABLES = {"tail", "updates", "writers"}
SMALL_BUFFERS = "128MB"


class Pair(NamedTuple):
    stock: float
    offloaded: float
    agrees: bool


Timer = Callable[[Session, str], Pair]


@dataclass
class Cases:
    cluster: Cluster
    queries: Mapping[str, str]
    device: str
    shared_buffers: str
    runs: int
    cores: int
    prints_plans: bool
    _all_agree: bool = True
    _jit: dict[str, str] = field(default_factory=dict)
    _plans: list[str] = field(default_factory=list)

    def run(self, chosen: Collection[str]) -> bool:
        """Says whether every offloaded answer was stock's."""
        names = workload.tables_of(self.queries.values())
        tables = [changes.Table.describe(self.cluster, name) for name in names]
        sizes = [self._size(name) for name in self.queries] if "size" in chosen else []
        if CHANGE_TABLES.intersection(chosen):
            workload.mark_as_changed(self.cluster, names)
        if set(chosen) - {"size", "pgbench"}:
            self._time_states(chosen, tables)
        print("", *sizes, *self._plans, sep="\n")
        if "pgbench" in chosen:
            pgbench.compare(self.cluster, self.device, self.runs, self.cores)
        return self._all_agree

    def _time_states(self, chosen: Collection[str], tables: Sequence[changes.Table]) -> None:
        cluster, cores = self.cluster, self.cores
        for name, query in self.queries.items():
            with cluster.connect(settings=postgres.STOCK) as session:
                self._jit[name] = postgres.measure_stock(session, query, self.runs)[1]
        print()
        report = Report(["stock"], [self.device], heading="query, state", label_width=48)

        def measure(state: str, timer: Timer = self._time_steady) -> None:
            for name in self.queries:
                self._add_row(report, name, state, timer)

        if "first-run" in chosen:
            measure("first run", self._time_first_run)
        if "small-buffers" in chosen:
            self._restart(SMALL_BUFFERS)
            measure(f"shared_buffers = {SMALL_BUFFERS}")
            self._restart(self.shared_buffers)
            parallel.prewarm(cluster, [table.name for table in tables], cores)
        if "tail" in chosen:
            changes.unvacuum_tail(cluster, tables, 0.2, cores)
            measure("unvacuumed tail of 20%")
            changes.vacuum(cluster, tables, cores)
        if "updates" in chosen:
            for share, label in ((0.0001, "1 in 10,000 updated"), (0.01, "1% updated")):
                self._fill()
                changes.update(cluster, tables, share, cores)
                measure(label)
                changes.vacuum(cluster, tables, cores)
                measure(f"{label}, vacuumed")
        if "writers" in chosen:
            self._fill()
            for with_vacuum, label in ((False, "writers"), (True, "writers and VACUUM")):
                with changes.writing(cluster, tables, with_vacuum):
                    measure(label, self._time_in_snapshots)
        report.print_legend()

    def _add_row(self, report: Report, name: str, state: str, timer: Timer) -> None:
        query = self.queries[name]
        with self._connect(name) as session:
            pair = timer(session, query)
            if timer == self._time_first_run:
                workload.evict(session, query)
            plan = explain(session, query, "ANALYZE")
        self._all_agree &= pair.agrees
        if self.prints_plans:
            self._plans.append(f"\n{name}, {state}:\n{plan}")
        marks = ("" if shows_offload(plan) else "S") + ("" if pair.agrees else "!")
        report.add(
            f"{name}, {state}",
            {"stock": pair.stock, self.device: pair.offloaded},
            {"stock": "J" if self._jit[name] == "on" else "", self.device: marks},
            note=_streamed_share(plan),
        )

    def _time_steady(self, session: Session, query: str) -> Pair:
        session.execute("SET pg_offload.enabled = off")
        stock = postgres.measure(session, query, self.runs)
        session.execute("SET pg_offload.enabled = on")
        offloaded = postgres.measure(session, query, self.runs)
        return Pair(stock.milliseconds, offloaded.milliseconds, stock.rows == offloaded.rows)

    def _time_first_run(self, session: Session, query: str) -> Pair:
        def round_from_nothing() -> Pair:
            workload.evict(session, query)
            return _time_once(session, query)

        return self._medians(round_from_nothing)

    def _time_in_snapshots(self, session: Session, query: str) -> Pair:
        def round_in_a_snapshot() -> Pair:
            session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            pair = _time_once(session, query)
            session.execute("COMMIT")
            return pair

        return self._medians(round_in_a_snapshot)

    def _medians(self, one_round: Callable[[], Pair]) -> Pair:
        """The first round builds kernels, so only its answer counts."""
        stock, offloaded, agrees = zip(*(one_round() for _ in range(1 + self.runs)), strict=True)
        return Pair(statistics.median(stock[1:]), statistics.median(offloaded[1:]), all(agrees))

    def _size(self, name: str) -> str:
        query = self.queries[name]
        with self._connect(name) as session:
            workload.evict(session, query)
            session.execute(query)
            tables = session.execute(
                "SELECT table_name, round(sum(bytes::numeric / rows), 2),"
                " string_agg(column_name || ' ' || round(bytes::numeric / rows, 2), ', ')"
                " FROM offload.cache GROUP BY 1"
            )
        return "\n".join(
            f"{name} keeps {total} bytes a row of {table}: {columns}"
            for table, total, columns in tables
            if table in workload.tables_of([query])
        )

    def _fill(self) -> None:
        for name, query in self.queries.items():
            with self._connect(name) as session:
                session.execute(query)

    def _connect(self, name: str) -> Session:
        settings = {"pg_offload.device": self.device, "jit": self._jit.get(name, "off")}
        return self.cluster.connect(settings=settings)

    def _restart(self, shared_buffers: str) -> None:
        self.cluster.restart({"shared_buffers": shared_buffers})
        # Waits for the compute server, without which `auto` would run stock.
        self.cluster.execute("TABLE offload.devices")


def _time_once(session: Session, query: str) -> Pair:
    session.execute("SET pg_offload.enabled = off")
    stock_rows, stock = session.timed(query)
    session.execute("SET pg_offload.enabled = on")
    offloaded_rows, offloaded = session.timed(query)
    return Pair(stock, offloaded, stock_rows == offloaded_rows)


def _streamed_share(plan: str) -> str:
    counters = re.findall(r"Pages (Resident|Streamed|Skipped): (\d+)", plan)
    total = sum(int(pages) for _, pages in counters)
    streamed = sum(int(pages) for kind, pages in counters if kind == "Streamed")
    return f"{streamed / total:6.1%} of pages streamed" if total else ""
