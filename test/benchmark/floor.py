"""The least time that a device's measured speeds allow for a query on resident columns."""

import json
import re

from benchmark import postgres, residency
from harness.plans import explain
from harness.session import Session
from harness.whole import Node, nodes

TRIVIAL = "SELECT sum(n) FROM one_row"


def fixed_milliseconds(session: Session) -> float:
    session.execute(
        "DROP TABLE IF EXISTS one_row; CREATE TABLE one_row AS SELECT 1 AS n; VACUUM one_row"
    )
    return postgres.measure(session, TRIVIAL, 21).milliseconds


def work_milliseconds(session: Session, query: str) -> float | None:
    """Of reading the columns, or of the arithmetic that every row needs, whichever is more.

    A query that is not offloaded has none.
    """
    residency.evict(session, query)
    plan = json.loads(explain(session, query, "ANALYZE, VERBOSE, FORMAT JSON"))[0]["Plan"]
    steps = [node for node in nodes(plan) if "Device" in node]
    if not steps or any("Fallback" in node for node in nodes(plan)):
        return None
    device = steps[0]["Device"].split(",")[0]
    operations = sum(_table_rows(session, step) * _operations_a_row(step) for step in steps)
    tables = ",".join(step["Relation Name"] for step in steps if "Relation Name" in step)
    return float(
        session.value(f"""
            SELECT greatest({operations} / operations_per_ns, (
                SELECT sum(bytes) FROM offload.cache WHERE table_name::text = ANY ('{{{tables}}}')
            ) / memory_gb_s) / 1e6 FROM offload.devices WHERE id = '{device}'""")
    )


def _operations_a_row(step: Node) -> int:
    first_stage = re.search(r"(?s)uchar stage1\(.*?\n}", step.get("Kernel Source", ""))
    return len(re.findall(r" v\d+ = (?!\w+_argument)", first_stage[0])) if first_stage else 0


def _table_rows(session: Session, step: Node) -> float:
    """Of the table or partitions that its kernel reads. A step that reads a relation has none."""
    parts = step.get("Plans", []) if step["Custom Plan Provider"] == "OffloadAppend" else [step]
    names = ",".join(part["Relation Name"] for part in parts if "Relation Name" in part)
    rows = f"SELECT coalesce(sum(reltuples), 0) FROM pg_class WHERE relname = ANY ('{{{names}}}')"
    return float(session.value(rows))
