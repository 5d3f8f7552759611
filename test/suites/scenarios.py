"""Python unittest modules whose tests start clusters of their own."""

import unittest
from pathlib import Path

from harness.scenario import Scenario
from suites.context import Context, Outcome


def run(path: Path, context: Context) -> Outcome:
    Scenario.forced = context.forced
    Scenario.build_dir = context.build_dir
    result = unittest.TestResult()
    unittest.TestLoader().loadTestsFromName(f"{path.parent.name}.{path.stem}").run(result)
    failures = [f"{test.id()}\n{trace}" for test, trace in result.failures + result.errors]
    if not result.testsRun:
        failures.append("the file has no tests")
    return Outcome(max(0, result.testsRun - len(failures) - len(result.skipped)), failures)
