"""A short run of the fuzzer, the same every time."""

from pathlib import Path

from fuzz.campaign import Campaign, Goal
from harness.cluster import TIER
from suites.context import Context, Outcome

SEED = 1
FUSED_GOAL = Goal(expressions=20, plans=3)
INTERPRETED_GOAL = Goal(expressions=100, plans=15)


def run(_path: Path, context: Context) -> Outcome:
    goal = FUSED_GOAL if context.forced[TIER] == "fused" else INTERPRETED_GOAL
    campaign = Campaign(SEED, goal, context.forced)
    campaign.run(jobs=1)
    passed = len(campaign.tally.offloaded) + campaign.tally.counts["offloaded plans"]
    return Outcome(passed, campaign.failures, campaign.summary())
