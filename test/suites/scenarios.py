"""Python unittest modules whose tests start clusters of their own."""

import unittest
from pathlib import Path

from harness.cluster import TIER
from harness.faults import FaultScenario
from harness.scenario import Scenario
from suites.context import Context, Outcome


def run(path: Path, context: Context) -> Outcome:
    Scenario.forced = {name: value for name, value in context.forced.items() if name != TIER}
    Scenario.tier = str(context.forced[TIER])
    Scenario.build_dir = context.build_dir
    result = unittest.TestResult()
    classes = unittest.TestLoader().loadTestsFromName(f"{path.parent.name}.{path.stem}")
    tests = [test for group in classes if isinstance(group, unittest.TestSuite) for test in group]
    classes.run(result)
    failures = [f"{test.id()}\n{trace}" for test, trace in result.failures + result.errors]
    if not result.testsRun:
        failures.append("the file has no tests")
    passed = max(0, result.testsRun - len(failures) - len(result.skipped))
    faults = sum(test.faults_injected for test in tests if isinstance(test, FaultScenario))
    return Outcome(passed, failures, f"{passed} passed, {faults} faults injected" if faults else "")
