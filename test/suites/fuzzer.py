"""A short run of the fuzzer, the same every time."""

from pathlib import Path

from fuzz.campaign import Campaign, Goal
from suites.context import Context, Outcome

SEED = 1
GOAL = Goal(expressions=30, plans=5)


def run(_path: Path, context: Context) -> Outcome:
    campaign = Campaign(SEED, GOAL, context.forced)
    campaign.run(jobs=1)
    passed = len(campaign.tally.offloaded) + campaign.tally.counts["offloaded plans"]
    return Outcome(passed, campaign.failures, campaign.summary())
