"""Runs one query on every engine, and checks the answers."""

import argparse
import contextlib
import time
from collections.abc import Mapping
from dataclasses import dataclass

from benchmark import floor, postgres, residency
from benchmark.datasets.dataset import Site
from benchmark.engines import postgresql
from benchmark.engines.engine import Engine, QueryError, Timing, measure
from benchmark.engines.postgresql import PostgreSql, translated_errors
from harness import whole
from harness.answers import Reference
from harness.cluster import TIER, Settings
from harness.plans import explain
from harness.session import Session

STOCK = "stock"


@dataclass
class Result:
    """`difference` is None if the answer was not checked, and empty if it is right."""

    timing: Timing
    jit: bool = False
    difference: str | None = None
    execution: whole.Execution | None = None
    plan: str = ""
    floor: float | None = None


class Trial:
    """`contenders` are the settings of the offloaded runs, by name."""

    def __init__(
        self,
        site: Site,
        peers: Mapping[str, Engine],
        contenders: Mapping[str, Settings],
        arguments: argparse.Namespace,
    ) -> None:
        self._site = site
        self._peers = peers
        self._arguments = arguments
        self._fixed_milliseconds: float | None = None
        self.contenders = contenders
        self.baselines = [*([] if arguments.no_stock else [STOCK]), *peers]

    def run(self, query: str) -> dict[str, Result]:
        results = {} if self._arguments.no_stock else {STOCK: self._run_stock(query)}
        for name, peer in self._peers.items():
            timing = measure(peer, query, self._arguments.runs, self._arguments.timeout)
            results[name] = Result(timing)
        jit = STOCK in results and results[STOCK].jit
        for name, settings in self.contenders.items():
            results[name] = self._run_offloaded(query, {"jit": str(jit), **settings})
        self._check_answers(query, results)
        return results

    def _connect(self, settings: Settings) -> contextlib.AbstractContextManager[PostgreSql]:
        timeout = {"statement_timeout": round(1000 * self._arguments.timeout)}
        return postgresql.connect(self._site.cluster, self._site.database, {**timeout, **settings})

    def _run_stock(self, query: str) -> Result:
        """The faster of JIT off and on."""
        runs, timeout = self._arguments.stock_runs, self._arguments.timeout
        with self._connect(postgres.STOCK) as stock:
            plain = measure(stock, query, runs, timeout)
            if not plain.answers or plain.timed_out:
                return Result(plain)
            stock.session.execute("SET jit = on")
            if "JIT:" not in explain(stock.session, query, "COSTS"):
                return Result(plain)
            compiled = measure(stock, query, runs, timeout)
        return Result(compiled, jit=True) if compiled.warm < plain.warm else Result(plain)

    def _run_offloaded(self, query: str, settings: Settings) -> Result:
        arguments = self._arguments
        is_cached = settings["pg_offload.cache"] == "on"
        with self._connect(settings) as engine:
            session = engine.session
            if arguments.resident and is_cached:
                residency.make_resident(session, query)

            def warm_up() -> None:
                with translated_errors():
                    if settings["pg_offload.device"] == "auto":
                        _run_until_whole(session, query, arguments.warm_up)
                    if settings.get(TIER) != "interpreted":
                        postgres.run_until_fused(session, query)

            result = Result(measure(engine, query, arguments.runs, arguments.timeout, warm_up))
            if result.timing.error or result.timing.timed_out:
                return result
            try:
                with translated_errors():
                    result.execution = whole.analyze(session, query)
                    # Now and then `auto` gives stock a turn.
                    if not result.execution.devices:
                        result.execution = whole.analyze(session, query)
                    result.plan = explain(session, query, "ANALYZE") if arguments.explain else ""
            except QueryError as error:
                result.plan = f"EXPLAIN ANALYZE failed: {error}"
            if arguments.floor and is_cached:
                fixed = self._fixed_milliseconds or floor.fixed_milliseconds(session)
                self._fixed_milliseconds = fixed
                work = floor.work_milliseconds(session, query)
                result.floor = None if work is None else fixed + work
        return result

    def _check_answers(self, query: str, results: Mapping[str, Result]) -> None:
        """Against stock's answer, or else that of the first peer that has one."""
        judge = next((name for name in self.baselines if results[name].timing.answers), None)
        if not judge:
            return
        with self._connect(postgres.STOCK) as stock:
            run = {STOCK: stock, **self._peers}[judge].rows
            answer = results[judge].timing.answers[0]
            reference = Reference(query, stock.session.describe(query), answer, run)
            for name, result in results.items():
                if name == judge or not result.timing.answers:
                    continue
                exact = judge == STOCK and name in self.contenders
                # The query that settles ties may time out, which leaves the answer unchecked.
                with contextlib.suppress(QueryError):
                    found = (reference.difference(rows, exact) for rows in result.timing.answers)
                    difference = next(filter(None, found), "")
                    result.difference = difference and f"against {judge}, {difference}"


def _run_until_whole(session: Session, query: str, seconds: float) -> None:
    """Under `auto`, stock may be timed first, or run until the columns are resident."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not whole.analyze(session, query).is_whole:
        time.sleep(1)
