"""The C++ unit tests, through CTest."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

from suites.context import Context, Outcome, run_program


def run(_folder: Path, context: Context) -> Outcome:
    assert context.build_dir
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        options = ["--no-tests=error", "--output-junit", report.name]
        ctest = run_program(["ctest", "--test-dir", context.build_dir, *options])
        tests = ElementTree.parse(report.name).findall("testcase")
    failures = [
        f"{test.get('name')}\n{test.findtext('system-out')}"
        for test in tests
        if test.get("status") == "fail"
    ]
    if ctest.returncode != 0 and not failures:
        failures.append(ctest.stdout)
    return Outcome(sum(test.get("status") == "run" for test in tests), failures)
