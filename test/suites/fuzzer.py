"""A short run of the fuzzer, the same every time."""

from pathlib import Path

from fuzz.campaign import Campaign
from suites.context import Context, Outcome

SEED = 1
EXPRESSIONS = 60


def run(_path: Path, context: Context) -> Outcome:
    campaign = Campaign(SEED, EXPRESSIONS, context.forced)
    campaign.run(jobs=1)
    return Outcome(len(campaign.tally.offloaded), campaign.failures, campaign.summary())
