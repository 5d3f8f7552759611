"""Runs a query on stock PostgreSQL and offloaded, and compares the outcomes."""

import re
from collections import Counter
from dataclasses import dataclass, field

from harness.cluster import Settings
from harness.plans import OFFLOAD_NODE, explain
from harness.session import Rows, Session, SqlError

# The table that a case creates and queries. It has a unique column `id`.
TABLE = "sample"


@dataclass
class Tally:
    offloaded: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.offloaded |= other.offloaded
        self.declined |= other.declined
        self.counts += other.counts


class MismatchError(Exception):
    def __init__(self, query: str, stock: Rows | str, offloaded: Rows | str) -> None:
        super().__init__(query)
        self.query, self.stock, self.offloaded = query, stock, offloaded


class Oracle:
    def __init__(self, stock: Session, offloaded: Session) -> None:
        self.stock = stock
        self._offloaded = offloaded
        self.tally = Tally()

    def configure(self, settings: Settings) -> None:
        commands = " ".join(f"SET {name} = '{value}';" for name, value in settings.items())
        for session in (self.stock, self._offloaded):
            session.execute(f"RESET ALL; {commands}")

    def create_table(self, query: str) -> None:
        # Vacuuming lets its columns stay on the device.
        self.stock.execute(
            f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} AS {query}; VACUUM {TABLE}"
        )

    def is_offloaded(self, query: str, node: str = OFFLOAD_NODE) -> bool:
        """Wholly: a query that the host helps with may skip errors that stock would raise."""
        try:
            plan = explain(self._offloaded, query)
        except SqlError:
            self.compare(query)
            return False
        return node in plan and "Host Filter" not in plan

    def compare(self, query: str) -> None:
        stock, offloaded = _outcome(self.stock, query), _outcome(self._offloaded, query)
        self.tally.counts["comparisons"] += 1
        self.tally.counts["errors"] += isinstance(stock, str)
        if stock != offloaded:
            raise MismatchError(query, stock, offloaded)

    def count_rechecks(self, query: str) -> int | None:
        """None if the query fails."""
        try:
            plan = explain(self._offloaded, query, "ANALYZE, TIMING OFF")
        except SqlError:
            return None
        return sum(map(int, re.findall(r"Rows Rechecked: (\d+)", plan)))


def _outcome(session: Session, query: str) -> Rows | str:
    try:
        return session.execute(query)
    except SqlError as error:
        return f"ERROR {error}"
