"""Stresses the cache of the PostgreSQL first on PATH, in a cluster of its own."""

import argparse
import sys
import time

from harness.cluster import Cluster
from harness.processes import unwind_on_termination
from harness.residency import install_routines
from stress import comparisons


def main() -> int:
    parser = argparse.ArgumentParser(prog="test/stress/run", description=__doc__)
    add = parser.add_argument
    add("--comparisons", type=int, default=10_000, help="(default: 10000)")
    add("--device", default="cpu", help="the value of pg_offload.device (default: cpu)")
    add("--readers", type=int, default=3, help="connections that compare (default: 3)")
    add("--seed", type=int, default=0, help="chooses statements, not their timing (default: 0)")
    arguments = parser.parse_args()
    if arguments.comparisons < 1 or arguments.readers < 1:
        parser.error("--comparisons and --readers must be at least 1")
    unwind_on_termination()

    started = time.monotonic()
    with Cluster(comparisons.SETTINGS) as cluster:
        install_routines(cluster)
        forced = {"pg_offload.device": arguments.device}
        tally = comparisons.run(
            cluster, forced, arguments.comparisons, arguments.readers, arguments.seed
        )
    for event, count in tally.events.items():
        print(f"{count:8,} {event}")
    for problem in (*tally.mismatches, *tally.gaps()):
        print(problem)
    print(f"{len(tally.mismatches)} mismatches in {time.monotonic() - started:.0f} s")
    return 1 if tally.mismatches or tally.gaps() else 0


if __name__ == "__main__":
    sys.exit(main())
