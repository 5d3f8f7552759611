"""Shows one query of the workload, its plan, and its time with and without offload."""

import argparse
import sys

from benchmark import postgres, workload
from harness.cluster import Cluster
from harness.plans import explain, fallbacks_in
from harness.processes import core_count, unwind_on_termination

QUERY = workload.QUERIES["scan_distance"]
RUNS = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="test/demo", description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000, help="(default: 3000000)")
    parser.add_argument("--device", help="(default: gpu if there is one, else cpu)")
    arguments = parser.parse_args()
    cores = core_count()
    tables = workload.tables_of([QUERY])
    shared_buffers = postgres.ample_shared_buffers(arguments.rows * workload.BYTES_PER_ROW)
    settings = postgres.tuned_settings(shared_buffers, cores)
    unwind_on_termination()

    with Cluster(settings) as cluster, cluster.connect() as session:
        session.execute("CREATE EXTENSION pg_offload")
        workload.load(cluster, tables, arguments.rows, cores)
        postgres.use_all_cores(cluster, tables, cores)
        print("\nOpenCL devices:")
        for device in session.execute("SELECT id, name FROM offload.devices WHERE usable"):
            print("", *device, sep="  ")
        print("Building their interpreters, which a cluster does once")
        postgres.wait_for_devices(cluster)

        session.execute("SET pg_offload.enabled = off")
        stock, _ = postgres.measure_stock(session, QUERY, RUNS)
        session.execute("SET pg_offload.enabled = on; SET jit = off")
        force = f"SET pg_offload.device = '{arguments.device or postgres.best_device(cluster)}'"
        session.execute(force)
        offloaded = postgres.measure(session, QUERY, RUNS)
        plan = explain(session, QUERY, "ANALYZE, COSTS OFF")
        print(f"\n{force};\n{QUERY};\n\n{plan}\n")

    if reasons := fallbacks_in(plan):
        print(f"The query was not offloaded: {reasons[0]}", file=sys.stderr)
        return 1

    for name, result in (("stock PostgreSQL", stock), ("pg_offload", offloaded)):
        print(f"{name:16} {result.milliseconds:8.1f} ms   count = {result.rows[0][0]}")
    speed_up = stock.milliseconds / offloaded.milliseconds
    print(f"{speed_up:.1f} times the speed, on {arguments.rows:,} rows and {cores} cores")
    return 0 if offloaded.rows == stock.rows else 1


if __name__ == "__main__":
    sys.exit(main())
