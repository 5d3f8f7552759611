"""How long a join of twelve tables takes to plan."""

import re
import statistics

from harness.cluster import Cluster
from harness.plans import explain

RUNS = 31
JOINS = [
    ("orders o1", "o1.o_orderkey = l.l_orderkey"),
    ("customer c1", "c1.c_custkey = o1.o_custkey"),
    ("part p1", "p1.p_partkey = l.l_partkey"),
    ("part p2", "p2.p_partkey = l.l_suppkey"),
    ("orders o2", "o2.o_orderkey = p1.p_size"),
    ("customer c2", "c2.c_custkey = o2.o_custkey"),
    ("customer c3", "c3.c_custkey = l.l_linenumber"),
    ("part p3", "p3.p_partkey = c1.c_nationkey"),
    ("points t", "t.id = p2.p_size"),
    ("logs g", "g.id = t.kind"),
    ("customer c4", "c4.c_custkey = g.status"),
]
FILTER = "l.l_quantity < 20 AND p1.p_type LIKE 'PROMO%' AND c1.c_mktsegment = 'BUILDING'"
START = "SELECT c2.c_nationkey, sum(l.l_extendedprice) FROM lineitem l"
QUERIES = {
    "as JOINs": " JOIN ".join([START, *map(" ON ".join, JOINS)]) + f" WHERE {FILTER}",
    "as a list": f"{START}, {', '.join(table for table, _ in JOINS)} WHERE {FILTER} AND "
    + " AND ".join(on for _, on in JOINS),
}


def compare(cluster: Cluster) -> None:
    print()
    with cluster.connect(settings={"pg_offload.device": "auto"}) as session:
        session.execute("TABLE offload.devices")
        for label, query in QUERIES.items():
            times: dict[str, list[float]] = {"off": [], "on": []}
            for enabled in [*times] * RUNS:
                session.execute(f"SET pg_offload.enabled = {enabled}")
                plan = explain(session, f"{query} GROUP BY 1", "SUMMARY")
                times[enabled] += map(float, re.findall(r"Planning Time: ([\d.]+)", plan))
            stock, auto = map(statistics.median, times.values())
            print(f"planning 12 tables {label}: stock {stock:.2f} ms, auto {auto:.2f} ms")
