"""Runs tests against the PostgreSQL first on PATH, which must have pg_offload and pgTAP installed.

test/run builds and installs the extension, then calls this.
"""

import argparse
import dataclasses
import os
import shutil
import sys
import textwrap
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness.cluster import Cluster
from harness.processes import core_count, unwind_on_termination
from suites import cases, expected_output, function_list, fuzzer, pgtap, plans, scenarios, unit
from suites.context import SHARED_CLUSTER_SETTINGS, SOURCE_DIR, Context, Outcome, create_template

GEONAMES_FILE = "/usr/share/libtimezonemap/ui/cities15000.txt"
ONE_SHAPE_MARK = "One kernel shape is enough."


@dataclasses.dataclass(frozen=True)
class Suite:
    pattern: str
    run: Callable[[Path, Context], Outcome]
    in_every_shape: bool = True
    only_by_name: bool = False

    def needs_every_shape(self, path: Path) -> bool:
        return self.in_every_shape and ONE_SHAPE_MARK not in path.read_text(encoding="utf-8")


SUITES = {
    "unit": Suite("test/unit", unit.run, in_every_shape=False),
    "regress": Suite("sql/*.sql", expected_output.run_regress),
    "pgtap": Suite("test/pgtap/*.sql", pgtap.run),
    "cases": Suite("test/cases/*.sql", cases.run, in_every_shape=False),
    "plans": Suite("test/plans/*.txt", plans.run, in_every_shape=False),
    "isolation": Suite("test/isolation/specs/*.spec", expected_output.run_isolation),
    "scenarios": Suite("test/scenarios/*.py", scenarios.run, in_every_shape=False),
    "harness": Suite("test/harness_tests/*.py", scenarios.run, in_every_shape=False),
    "function-list": Suite("docs/functions.md", function_list.run, in_every_shape=False),
    "fuzz": Suite("test/fuzz/campaign.py", fuzzer.run),
    "soak": Suite("test/soak/*.py", scenarios.run, in_every_shape=False, only_by_name=True),
}


@dataclasses.dataclass(frozen=True)
class Job:
    suite: Suite
    path: Path
    shape: str

    def run(self, context: Context) -> tuple[Outcome, float]:
        forced = {**context.forced, "pg_offload.kernel_shape": self.shape}
        started = time.monotonic()
        try:
            outcome = self.suite.run(self.path, dataclasses.replace(context, forced=forced))
        except Exception:
            outcome = Outcome(failures=[traceback.format_exc()])
        return outcome, time.monotonic() - started


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tests", nargs="*", help=f"suites ({', '.join(SUITES)}), paths, or bare file names")
    add("--device", default="cpu", help="the value of pg_offload.device (default: cpu)")
    add(
        "--kernel-shape",
        action="append",
        choices=["auto", "cpu", "gpu"],
        help="may be repeated (default: cpu and gpu on the CPU device, else auto)",
    )
    add("--jobs", type=int, default=core_count(), help="files run at once (default: one a core)")
    add("--build-dir", type=Path, help="where the unit tests were built; left out without it")
    add(
        "--geonames",
        type=Path,
        default=os.environ.get("GEONAMES_FILE", GEONAMES_FILE),
        help="GeoNames' cities15000.txt (default: $GEONAMES_FILE, else Debian's copy)",
    )
    add("--server-log", type=Path, help="where to save the shared cluster's log")
    add("--update-expected", action="store_true", help="rewrite expected output that differs")
    return parser.parse_args()


def select_jobs(arguments: argparse.Namespace) -> list[Job]:
    on_cpu = arguments.device.startswith("cpu")
    shapes = arguments.kernel_shape or (["cpu", "gpu"] if on_cpu else ["auto"])
    available = [
        (name, Job(suite, path, shape))
        for shape in shapes
        for name, suite in SUITES.items()
        if name != "unit" or arguments.build_dir
        for path in sorted(SOURCE_DIR.glob(suite.pattern))
        if shape == shapes[0] or suite.needs_every_shape(path)
    ]

    def is_named(word: str, name: str, job: Job) -> bool:
        if word in SUITES:
            return word == name
        return word == job.path.stem or job.path.is_relative_to(Path(word).resolve())

    for word in arguments.tests:
        if not any(is_named(word, name, job) for name, job in available):
            sys.exit(f"no test is called {word}")
    words = arguments.tests or [name for name, suite in SUITES.items() if not suite.only_by_name]
    named = [job for name, job in available if any(is_named(word, name, job) for word in words)]
    # The longest go first, or they would end the run with the other cores idle.
    return sorted(named, key=lambda job: job.suite not in (SUITES["fuzz"], SUITES["plans"]))


def report(job: Job, outcome: Outcome, seconds: float) -> None:
    verdict = "FAIL" if outcome.failures else "ok"
    name = f"{job.path.relative_to(SOURCE_DIR)} [{job.shape}]"
    print(f"{verdict:4} {name:56} {seconds:5.1f} s  {outcome.remark or f'{outcome.passed} passed'}")
    for failure in outcome.failures:
        print(textwrap.indent(failure.rstrip(), "     "))
    sys.stdout.flush()


def main() -> int:
    arguments = parse_arguments()
    jobs = select_jobs(arguments)
    unwind_on_termination()
    passed = failed = 0
    # One cluster for all SQL tests, so that each kernel is built once. It is stopped before the
    # pool is waited for, which ends the files that are running after an interrupt.
    with ThreadPoolExecutor(arguments.jobs) as pool, Cluster(SHARED_CLUSTER_SETTINGS) as cluster:
        context = Context(
            cluster=cluster,
            forced={"pg_offload.device": arguments.device},
            build_dir=arguments.build_dir,
            geonames=arguments.geonames.resolve(),
            update_expected=arguments.update_expected,
        )
        try:
            create_template(cluster)
            running = {pool.submit(job.run, context): job for job in jobs}
            for future in as_completed(running):
                outcome, seconds = future.result()
                report(running[future], outcome, seconds)
                passed += outcome.passed
                failed += len(outcome.failures)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if arguments.server_log:
                shutil.copyfile(cluster.log, arguments.server_log)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
