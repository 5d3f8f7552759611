"""Compares random queries, offloaded and not, on the PostgreSQL first on PATH."""

import argparse
import functools
import sys
import time

from fuzz.campaign import Campaign
from harness.processes import core_count, unwind_on_termination


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/fuzz/run", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the rows and the cases (default: 1)")
    add("--expressions", type=int, default=1000, help="how many to offload (default: 1000)")
    add("--device", default="cpu", help="the value of pg_offload.device (default: cpu)")
    add("--kernel-shape", choices=["auto", "cpu", "gpu"], default="auto")
    add("--jobs", type=int, default=core_count(), help="cases run at once (default: one a core)")
    add("--show-declined", action="store_true", help="list the expressions left to the host")
    arguments = parser.parse_args()
    if arguments.expressions < 1 or arguments.jobs < 1:
        parser.error("--expressions and --jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    forced = {
        "pg_offload.device": arguments.device,
        "pg_offload.kernel_shape": arguments.kernel_shape,
    }
    unwind_on_termination()
    started = time.monotonic()
    show = functools.partial(print, flush=True)
    campaign = Campaign(arguments.seed, arguments.expressions, forced, on_failure=show)
    campaign.run(arguments.jobs)
    if arguments.show_declined:
        for expression in sorted(campaign.tally.declined, key=len):
            print(f"-- Declined: {expression}")
    seconds = time.monotonic() - started
    print(f"Seed {arguments.seed} on {arguments.device}, {seconds:.0f} s: {campaign.summary()}")
    return 1 if campaign.failures else 0


if __name__ == "__main__":
    sys.exit(main())
