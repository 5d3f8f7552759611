"""Decides whether a query was whole.

A query is whole when no node in PostgreSQL's executor handles more rows than the query returns,
give or take a thousandth of its largest table.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.plans import explain
from harness.session import Session

Node = dict[str, Any]

# A device's node counts here the rows that PostgreSQL evaluated for it, over all loops.
HOST_TOTALS = ["Rows Evaluated Without Device", "Rows Removed by Host Filter"]


@dataclass(frozen=True)
class Execution:
    """Where one run of a query did its work."""

    devices: list[str]
    fallbacks: list[str]
    busiest_host_node: str
    host_rows: int
    allowed_rows: int

    @property
    def is_whole(self) -> bool:
        return self.host_rows <= self.allowed_rows

    def describe(self) -> str:
        if self.is_whole:
            return "whole" if self.devices else "whole without a device"
        reasons = "".join(f"; fallback: {reason}" for reason in self.fallbacks)
        return f"{self.host_rows:,} rows in {self.busiest_host_node}{reasons}"


def analyze(session: Session, query: str) -> Execution:
    """Runs the query."""
    return summarize(_plan(session, query, "ANALYZE, TIMING OFF"), _largest_table(session, query))


def summarize(plan: Node, largest_table_rows: float) -> Execution:
    executed = [node for node in nodes(plan) if node.get("Actual Loops")]
    busiest = max(executed, key=_rows_on_host)
    return Execution(
        devices=sorted({node["Device"] for node in executed if _ran_on_device(node)}),
        fallbacks=[node["Fallback"] for node in executed if "Fallback" in node],
        busiest_host_node=busiest.get("Custom Plan Provider") or busiest["Node Type"],
        host_rows=round(_rows_on_host(busiest)),
        allowed_rows=round(_rows_returned(plan) + largest_table_rows / 1000),
    )


def nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", []):
        yield from nodes(child)


def _ran_on_device(node: Node) -> bool:
    return "Device" in node and "Fallback" not in node


def _rows_returned(node: Node) -> float:
    return float(node.get("Actual Rows", 0) * node.get("Actual Loops", 0))


def _rows_on_host(node: Node) -> float:
    if _ran_on_device(node):
        return float(max(node.get(name, 0) for name in HOST_TOTALS))
    removed = sum(count for name, count in node.items() if name.startswith("Rows Removed by"))
    own = _rows_returned(node) + float(removed * node["Actual Loops"])
    # An aggregate over a device's scan returns one row, but handles all that the scan gives it.
    return max([own, *map(_rows_returned, node.get("Plans", []))])


def _largest_table(session: Session, query: str) -> float:
    """Stock's plan names the tables behind views. A partition counts as its whole table."""
    session.execute("BEGIN; SET LOCAL pg_offload.enabled = off")
    try:
        plan = _plan(session, query, "COSTS OFF")
    finally:
        session.execute("ROLLBACK")
    tables = ",".join({node["Relation Name"] for node in nodes(plan) if "Relation Name" in node})
    return float(
        session.value(f"""
            SELECT greatest(max(root.reltuples), 0) FROM pg_class member
            JOIN pg_class root ON root.oid = coalesce(pg_partition_root(member.oid), member.oid)
            WHERE member.relname = ANY ('{{{tables}}}') AND pg_table_is_visible(member.oid)""")
    )


def _plan(session: Session, query: str, options: str) -> Node:
    plan: Node = json.loads(explain(session, query, f"{options}, FORMAT JSON"))[0]["Plan"]
    return plan
