"""Stresses the cache of the PostgreSQL first on PATH, in a cluster of its own."""

import argparse
import sys
import time
from contextlib import ExitStack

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
    add("--no-vacuum", action="store_true", help="never vacuum the table, not even at first")
    add("--standby", action="store_true", help="compare on a standby")
    arguments = parser.parse_args()
    if arguments.comparisons < 1 or arguments.readers < 1:
        parser.error("--comparisons and --readers must be at least 1")
    unwind_on_termination()

    started = time.monotonic()
    with ExitStack() as stack:
        primary = stack.enter_context(Cluster(comparisons.SETTINGS))
        install_routines(primary)
        read = primary
        if arguments.standby:
            read = stack.enter_context(Cluster(comparisons.SETTINGS, primary=primary))
        tally = comparisons.Stress(
            primary, read, {"pg_offload.device": arguments.device}, vacuums=not arguments.no_vacuum
        ).run(arguments.comparisons, arguments.readers, arguments.seed)
    for event, count in tally.events.items():
        print(f"{count:8,} {event}")
    for problem in (*tally.mismatches, *tally.gaps()):
        print(problem)
    print(f"{len(tally.mismatches)} mismatches in {time.monotonic() - started:.0f} s")
    return 1 if tally.mismatches or tally.gaps() else 0


if __name__ == "__main__":
    sys.exit(main())
