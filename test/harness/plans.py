"""Reads EXPLAIN."""

import re

from harness.session import Session

OFFLOAD_NODE = "Custom Scan (Offload"
NOT_BUILT = "its kernels are still being built"


def explain(session: Session, query: str, options: str = "COSTS OFF") -> str:
    return "\n".join(line for [line] in session.execute(f"EXPLAIN ({options}) {query}"))


def devices_in(plan: str) -> list[str]:
    """The devices that a plan's steps name."""
    lists = re.findall(r"^ *Device: (.*)", plan, re.MULTILINE)
    return sorted({device for names in lists for device in names.split(", ")})


def fallbacks_in(plan: str) -> list[str]:
    """Why stock subtrees ran, or would run, in place of their nodes' programs."""
    return re.findall(r"^ *Fallback: (.*)", plan, re.MULTILINE)


def shows_offload(plan: str) -> bool:
    """A plan that falls back does not count, even if its stock subtree has an offloaded scan."""
    return bool(devices_in(plan)) and not fallbacks_in(plan)


def is_offloaded(session: Session, query: str) -> bool:
    return shows_offload(explain(session, query))


def starts_on_host(session: Session, query: str) -> bool:
    """Runs the query. Under `auto` the host stands in until the kernels are built."""
    plan = explain(session, query, "ANALYZE")
    return "Without Device" in plan or NOT_BUILT in fallbacks_in(plan)


def runs_on_device(session: Session, query: str, node: str = OFFLOAD_NODE) -> bool:
    """Runs the query. It has that node, and the host neither stands in nor takes over."""
    plan = explain(session, query, "ANALYZE")
    return node in plan and shows_offload(plan) and "Without Device" not in plan
