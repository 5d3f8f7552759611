"""Compares random queries, offloaded and not, on the PostgreSQL first on PATH."""

import argparse
import functools
import sys
import time

from fuzz.campaign import Campaign, Goal
from harness.cluster import TIER, TIERS
from harness.processes import core_count, unwind_on_termination


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/fuzz/run", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the rows and the cases (default: 1)")
    add("--expressions", type=int, default=1000, help="how many to offload (default: 1000)")
    add("--plans", type=int, default=200, help="how many to draw after those (default: 200)")
    add("--shrink-seconds", type=float, default=60, help="for each plan that fails (default: 60)")
    add("--device", default="cpu", help="the value of pg_offload.device (default: cpu)")
    add("--kernel-shape", choices=["auto", "cpu", "gpu"], default="auto")
    add("--kernel-tier", nargs="+", choices=TIERS, default=TIERS, help="(default: each in turn)")
    add("--jobs", type=int, default=core_count(), help="cases run at once (default: one a core)")
    add("--show-declined", action="store_true", help="list what was left to the host")
    arguments = parser.parse_args()
    counts = (arguments.expressions, arguments.plans)
    if min(counts) < 0 or sum(counts) == 0 or arguments.jobs < 1:
        parser.error(
            "--jobs and one of --expressions and --plans must be positive, and none negative"
        )
    return arguments


def run_on(tier: str, arguments: argparse.Namespace) -> bool:
    forced = {
        "pg_offload.device": arguments.device,
        "pg_offload.kernel_shape": arguments.kernel_shape,
        TIER: tier,
    }
    started = time.monotonic()
    show = functools.partial(print, flush=True)
    goal = Goal(arguments.expressions, arguments.plans, arguments.shrink_seconds)
    campaign = Campaign(arguments.seed, goal, forced, on_failure=show)
    campaign.run(arguments.jobs)
    if arguments.show_declined:
        for expression in sorted(campaign.tally.declined, key=len):
            print(f"-- Declined: {expression}")
        for reason, query in campaign.tally.examples.items():
            print(f"-- Fell back, since {reason}: {query}")
    seconds = time.monotonic() - started
    where = f"{arguments.device}, {tier}"
    print(f"Seed {arguments.seed} on {where}, {seconds:.0f} s: {campaign.summary()}")
    return not campaign.failures


def main() -> int:
    arguments = parse_arguments()
    unwind_on_termination()
    have_passed = [run_on(tier, arguments) for tier in arguments.kernel_tier]
    return 0 if all(have_passed) else 1


if __name__ == "__main__":
    sys.exit(main())
