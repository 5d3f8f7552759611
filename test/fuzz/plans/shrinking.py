"""Turns a failing trial into a short script."""

import time
from collections.abc import Callable, Iterator

from fuzz.oracle import MismatchError, Oracle
from fuzz.plans.trial import Trial
from fuzz.shrinking import query_and_outcomes


def shrink(oracle: Oracle, trial: Trial, mismatch: MismatchError, seconds: float) -> str:
    """Most simpler queries need kernels of their own, so it is time that sets the limit."""
    stages: list[Callable[[Trial], Iterator[Trial]]] = [
        Trial.simpler_queries,
        Trial.simpler_surroundings,
        Trial.fewer_rows,
    ]
    for stage, share in zip(stages, (0.6, 0.15, 0.25), strict=True):
        deadline = time.monotonic() + seconds * share
        candidates = stage(trial)
        trial.load(oracle)
        while time.monotonic() < deadline and (candidate := next(candidates, None)):
            if not oracle.is_valid(str(candidate.query)) and stage == Trial.simpler_queries:
                continue
            try:
                candidate.load(oracle)
                candidate.run(oracle)
            except MismatchError as again:
                trial, mismatch, candidates = candidate, again, stage(candidate)
            else:
                trial.load(oracle)
    settings = [f"SET {name} = '{value}'" for name, value in trial.settings.items()]
    statements = "".join(f"{statement};\n" for statement in [*trial.setup(), *settings])
    return statements + query_and_outcomes(mismatch)
