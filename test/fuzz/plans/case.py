"""A case is one query, run over several sets of rows and under several of stock's plans."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from fuzz.oracle import MismatchError, Oracle
from fuzz.plans.planner_settings import draw_settings
from fuzz.plans.queries import draw_query
from fuzz.plans.shrinking import shrink
from fuzz.plans.tables import KEY_TYPES, NUMBER_TYPES, draw_rows, draw_tables
from fuzz.plans.trial import Trial, with_constants

# The shares of odd values and of nulls in each set of rows.
_SHARES = [(0.0, 0.08), (0.15, 0.08), (0.7, 0.1), (0.3, 0.5), (0.04, 0.02), (0.3, 0.0)]
# Another stock plan often needs other kernels, so most are only imported and explained.
PLANS_RUN = 2
PLANS_EXPLAINED = 6
# Some queries join nearly every row with every other.
MAX_STOCK_MILLISECONDS = 300
# Many others return nothing, which is not worth their kernels.
MAX_DRAWS = 6


def _trials(random: Random) -> Iterator[list[Trial]]:
    """Those of one list have the same rows."""
    key, number = random.choice(KEY_TYPES), random.choice(list(NUMBER_TYPES))
    tables, query = draw_tables(random, key, number), draw_query(random, key)
    settings = [draw_settings(random) for _ in range(PLANS_RUN + PLANS_EXPLAINED)]
    first = None
    for shares in _SHARES:
        rows = draw_rows(random, tables, key, number, shares)
        trial = Trial(with_constants(query, random), tables, first, rows, {})
        yield [
            replace(trial, settings=each, only_plans=index >= PLANS_RUN)
            for index, each in enumerate(settings[:PLANS_RUN] if first else settings)
        ]
        first = first or rows


def _stock_rows(oracle: Oracle, trial: Trial) -> int | None:
    return oracle.count_rows(str(trial.query), MAX_STOCK_MILLISECONDS)


def _trials_with_rows(oracle: Oracle, random: Random) -> list[list[Trial]]:
    for _ in range(MAX_DRAWS):
        trials = list(_trials(random))
        first = trials[0][0]
        first.load(oracle)
        if _stock_rows(oracle, first):
            break
    return trials


def check_plan(oracle: Oracle, random: Random, shrink_seconds: float) -> str | None:
    """Returns a script that shows the first mismatch, if there is one."""
    for trials in _trials_with_rows(oracle, random):
        trials[0].load(oracle)
        for trial in trials:
            oracle.configure(trial.settings)
            if not trial.only_plans and _stock_rows(oracle, trial) is None:
                continue
            try:
                trial.run(oracle)
            except MismatchError as mismatch:
                with oracle.not_counting():
                    return shrink(oracle, trial, mismatch, shrink_seconds)
    return None
