"""The least time that a device's measured speeds allow for a query on resident columns."""

import json
import re

from benchmark import postgres, workload
from harness.plans import explain
from harness.session import Session
from harness.whole import nodes

TRIVIAL = "SELECT sum(n) FROM one_row"


def fixed_milliseconds(session: Session) -> float:
    session.execute(
        "DROP TABLE IF EXISTS one_row; CREATE TABLE one_row AS SELECT 1 AS n; VACUUM one_row"
    )
    return postgres.measure(session, TRIVIAL, 21).milliseconds


def work_milliseconds(session: Session, query: str) -> float:
    """Of reading the columns, or of the arithmetic that every row needs, whichever is more."""
    workload.evict(session, query)
    session.execute(query)
    operations = 0.0
    for node in nodes(json.loads(explain(session, query, "VERBOSE, FORMAT JSON"))[0]["Plan"]):
        if first_stage := re.search(r"(?s)uchar stage1\(.*?\n}", node.get("Kernel Source", "")):
            device, table = node["Device"].split(",")[0], node["Relation Name"]
            rows = float(session.value(f"SELECT reltuples FROM pg_class WHERE relname = '{table}'"))
            operations += rows * len(re.findall(r" v\d+ = (?!\w+_argument)", first_stage[0]))
    tables = ", ".join(f"'{table}'" for table in workload.tables_of([query]))
    return float(
        session.value(f"""
            SELECT greatest({operations} / operations_per_ns, (
                SELECT sum(bytes) FROM offload.cache WHERE table_name::text IN ({tables})
            ) / memory_gb_s) / 1e6 FROM offload.devices WHERE id = '{device}'""")
    )
