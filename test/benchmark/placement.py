"""Where a query runs when the GPU has none of its columns, or room for only some."""

import time
from collections.abc import Mapping

from benchmark import postgres, residency, workload
from benchmark.postgres import Measurement
from harness.cluster import Cluster
from harness.plans import devices_in, explain, shows_offload
from harness.session import Session

GPU_SHARE = 0.4
SETTLING_RUNS = 6
RESIDENT = "SELECT device, sum(bytes) / 1048576.0 FROM offload.cache GROUP BY 1 ORDER BY 1"


def compare(
    cluster: Cluster, queries: Mapping[str, str], stock: Mapping[str, Measurement], runs: int
) -> bool:
    """Says whether every answer was stock's."""
    if postgres.best_device(cluster) != "gpu":
        print("\nplacement needs a GPU")
        return True
    postgres.wait_for_devices(cluster)
    name = "agg_revenue" if "agg_revenue" in queries else next(iter(queries))
    query = queries[name]
    print(f"\nplacement of {name}, which takes stock {stock[name].milliseconds:.0f} ms")
    all_agree = True

    def show(session: Session, state: str, device: str, settling_runs: int = 0) -> None:
        nonlocal all_agree
        session.execute(f"SET pg_offload.device = '{device}'")
        for _ in range(settling_runs):
            session.execute(query)
        measured = postgres.measure(session, query, runs)
        chosen = _devices_of(session, query)
        all_agree &= measured.rows == stock[name].rows
        held = ", ".join(f"{float(size):.0f} MB on {id}" for id, size in session.execute(RESIDENT))
        print(f"{state:32} {device:4} {measured.milliseconds:8.1f} ms on {chosen}; {held}")

    with cluster.connect(settings={"pg_offload.device": "gpu"}) as session:
        # Builds the GPU's kernel.
        session.execute(query)
        for table in workload.tables_of(queries.values()):
            session.execute(f"SELECT offload.evict('{table}')")
        for device in ("cpu", "auto"):
            show(session, "columns on the CPU device", device)
        megabytes = max(float(size) for _, size in session.execute(RESIDENT))
        try:
            _set_gpu_budget(session, f"'{max(1, round(GPU_SHARE * megabytes))}MB'")
            for device in ("all", "auto"):
                residency.evict(session, query)
                show(session, f"room for {GPU_SHARE:.0%} on the GPU", device, SETTLING_RUNS)
        finally:
            _set_gpu_budget(session, "DEFAULT")
    return all_agree


def _devices_of(session: Session, query: str) -> str:
    """Runs the query, since only a run shows whether it falls back."""
    plan = explain(session, query, "ANALYZE, TIMING OFF")
    return ", ".join(devices_in(plan)) if shows_offload(plan) else "stock"


def _set_gpu_budget(session: Session, value: str) -> None:
    session.execute(f"ALTER SYSTEM SET pg_offload.cache_size = {value}; SELECT pg_reload_conf()")
    # The supervisor passes it on.
    time.sleep(1)
