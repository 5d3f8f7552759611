"""Runs a query on stock PostgreSQL and offloaded, and compares the outcomes."""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from typing import Self

from fuzz.tally import Tally
from harness.cluster import Cluster, Settings
from harness.plans import OFFLOAD_NODE, explain
from harness.session import Rows, Session, SqlError
from harness.whole import nodes

# The table that a case creates and queries. It has a unique column `id`.
TABLE = "sample"

_QUERY_CANCELED = "57014"
_RECOVERY_SECONDS = 60
# Nodes of PostgreSQL's that only finish what a device returns.
_FINISHING_NODES = {"Sort", "Incremental Sort", "Limit", "Result", "Subquery Scan"}


class MismatchError(Exception):
    def __init__(self, query: str, stock: Rows | str, offloaded: Rows | str) -> None:
        super().__init__(query)
        self.query, self.stock, self.offloaded = query, stock, offloaded


class Oracle:
    """A crash of the offloaded backend is one more outcome, after which both sessions are new."""

    def __init__(self, cluster: Cluster, forced: Settings) -> None:
        self.tally = Tally()
        self._cluster = cluster
        self._forced = forced
        self._settings: Settings = {}
        self._sessions = contextlib.ExitStack()
        self._connect()
        self._known = {name for [name] in self.stock.execute("SELECT lower(name) FROM pg_settings")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sessions.close()

    @contextlib.contextmanager
    def not_counting(self) -> Iterator[None]:
        counted, self.tally = self.tally, Tally()
        try:
            yield
        finally:
            self.tally = counted

    def configure(self, settings: Settings) -> None:
        """Leaves out those that this version of PostgreSQL lacks."""
        self._settings = {name: value for name, value in settings.items() if name in self._known}
        commands = " ".join(f"SET {name} = '{value}';" for name, value in self._settings.items())
        for session in (self.stock, self._offloaded):
            session.execute(f"RESET ALL; {commands}")

    def create_table(self, query: str) -> None:
        # Vacuuming lets its columns stay on the device.
        self.stock.execute(
            f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} AS {query}; VACUUM {TABLE}"
        )

    def is_valid(self, query: str) -> bool:
        return not isinstance(_outcome(self.stock, f"EXPLAIN {query}"), str)

    def count_rows(self, query: str, milliseconds: int) -> int | None:
        """None if stock takes longer than that. A query that fails has no rows."""
        try:
            [[text]] = self.stock.execute(
                f"SET statement_timeout = {milliseconds};"
                f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}; RESET statement_timeout"
            )
        except SqlError as error:
            return None if error.message.sqlstate == _QUERY_CANCELED else 0
        return int(json.loads(text)[0]["Plan"]["Actual Rows"])

    def is_offloaded(self, query: str, node: str = OFFLOAD_NODE) -> bool:
        """Wholly: a query that the host helps with may skip errors that stock would raise."""
        plan = self._offloaded_outcome(f"EXPLAIN (COSTS OFF) {query}")
        if isinstance(plan, str):
            self.compare(query)
            return False
        text = "\n".join(line for [line] in plan)
        return node in text and not re.search("Host Filter|Fallback:|OffloadUpload", text)

    def compare(self, query: str, is_ordered: bool = True) -> None:
        stock, offloaded = _outcome(self.stock, query), self._offloaded_outcome(query)
        self.tally.counts.update(comparisons=1, errors=isinstance(stock, str), empty=not stock)
        if not is_ordered and isinstance(stock, list) and isinstance(offloaded, list):
            stock, offloaded = sorted(stock), sorted(offloaded)
        if stock != offloaded:
            raise MismatchError(query, stock, offloaded)
        if not isinstance(stock, str):
            self._count_where_it_ran(query)

    def compare_planning(self, query: str) -> None:
        """Has the query imported, lowered and turned into source, which takes no compiler."""
        if self.is_valid(query):
            self._must_succeed(f"EXPLAIN (VERBOSE) {query}")

    def count_rechecks(self, query: str) -> int | None:
        """None if the query fails."""
        try:
            plan = explain(self._offloaded, query, "ANALYZE, TIMING OFF")
        except SqlError:
            return None
        return sum(map(int, re.findall(r"Rows Rechecked: (\d+)", plan)))

    def _count_where_it_ran(self, query: str) -> None:
        """A fallback gives stock's answer, and so only a second run can tell that it was taken."""
        [[text]] = self._must_succeed(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}")
        ran = [node for node in nodes(json.loads(text)[0]["Plan"]) if node.get("Actual Loops")]
        reasons = {node["Fallback"] for node in ran if "Fallback" in node}
        for reason in reasons:
            self.tally.add_fallback(reason, query)
        # The streaming scan has a device too, but is no step of a plan.
        steps = [node for node in ran if "Device" in node and node.get("Plans")]
        on_host = {node["Node Type"] for node in ran if "Device" not in node} - _FINISHING_NODES
        self.tally.counts["fell back"] += bool(reasons)
        self.tally.counts["with steps"] += bool(steps)
        self.tally.counts["in one piece"] += bool(steps) and not on_host

    def _must_succeed(self, command: str) -> Rows:
        outcome = self._offloaded_outcome(command)
        if isinstance(outcome, str):
            raise MismatchError(command, "a plan", outcome)
        return outcome

    def _offloaded_outcome(self, query: str) -> Rows | str:
        try:
            return _outcome(self._offloaded, query)
        except RuntimeError as error:
            # A signal that ends the fuzzer ends psql too.
            if "connection to server was lost" not in str(error):
                raise
            self._reconnect()
            return f"CRASH {error}"

    def _connect(self) -> None:
        connect, keep = self._cluster.connect, self._sessions.enter_context
        self.stock = keep(connect(settings={"pg_offload.enabled": "off"}))
        self._offloaded = keep(connect(settings=self._forced))

    def _reconnect(self) -> None:
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while True:
            self._sessions.close()
            time.sleep(0.3)
            try:
                self._connect()
                self.configure(self._settings)
            except (RuntimeError, SqlError):
                if time.monotonic() > deadline:
                    raise
            else:
                return


def _outcome(session: Session, query: str) -> Rows | str:
    try:
        return session.execute(query)
    except SqlError as error:
        return f"ERROR {error}"
