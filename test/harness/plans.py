"""Reads EXPLAIN."""

from harness.session import Session

OFFLOAD_NODE = "Custom Scan (Offload"


def explain(session: Session, query: str, options: str = "COSTS OFF") -> str:
    return "\n".join(line for [line] in session.execute(f"EXPLAIN ({options}) {query}"))


def is_offloaded(session: Session, query: str) -> bool:
    return OFFLOAD_NODE in explain(session, query)


def starts_on_host(session: Session, query: str) -> bool:
    """Runs the query. Under `auto` the host stands in until the kernel is built."""
    return "Without Device" in explain(session, query, "ANALYZE")


def runs_on_device(session: Session, query: str, node: str) -> bool:
    """Runs the query. It has that node, and the host does not stand in."""
    plan = explain(session, query, "ANALYZE")
    return node in plan and "Without Device" not in plan
