"""Runs tests against the PostgreSQL first on PATH, which must have pg_offload and pgTAP installed.

test/run builds and installs the extension, then calls this.
"""

import argparse
import dataclasses
import functools
import itertools
import os
import shutil
import sys
import textwrap
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness import geonames
from harness.cluster import TIER, TIERS, Cluster
from harness.processes import core_count, unwind_on_termination
from suites import cases, expected_output, function_list, fuzzer, pgtap, plans, scenarios, unit
from suites.context import SHARED_CLUSTER_SETTINGS, SOURCE_DIR, Context, Outcome, create_template

# Fused kernels take most of a run's time to build, so by default only these files run on them.
FUSED_SAMPLE = {
    "cpu": "campaign boolean evaluation_order float_sums joins text_screens top_n work_budget",
    "gpu": "campaign boolean joins row_buffer text_keys text_screens work_budget",
}


@dataclasses.dataclass(frozen=True)
class Suite:
    pattern: str
    run: Callable[[Path, Context], Outcome]
    in_every_shape: bool = True
    only_by_name: bool = False


SUITES = {
    "unit": Suite("test/unit", unit.run, in_every_shape=False),
    "regress": Suite("sql/*.sql", expected_output.run_regress),
    "pgtap": Suite("test/pgtap/*.sql", pgtap.run),
    "cases": Suite("test/cases/*.sql", cases.run),
    "plans": Suite("test/plans/*.txt", plans.run),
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
    tier: str

    def run(self, context: Context) -> tuple[Outcome, float]:
        forced = {**context.forced, "pg_offload.kernel_shape": self.shape, TIER: self.tier}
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
    add(
        "--kernel-tier",
        action="append",
        choices=[*TIERS, "auto"],
        help="may be repeated (default: interpreted, and fused for a sample of the files)",
    )
    # The extra file uses the core that a scenario leaves idle while it waits.
    add("--jobs", type=int, default=core_count() + 1, help="files run at once (default: cores + 1)")
    add("--build-dir", type=Path, help="where the unit tests were built; left out without it")
    add(
        "--geonames",
        type=Path,
        default=os.environ.get("GEONAMES_FILE", geonames.CITIES),
        help="GeoNames' cities15000.txt (default: $GEONAMES_FILE, else Debian's copy)",
    )
    add("--server-log", type=Path, help="where to save the shared cluster's log")
    add("--update-expected", action="store_true", help="rewrite expected output that differs")
    return parser.parse_args()


def select_jobs(arguments: argparse.Namespace) -> list[Job]:
    on_cpu = arguments.device.startswith("cpu")
    shapes = arguments.kernel_shape or (["cpu", "gpu"] if on_cpu else ["auto"])
    tiers = arguments.kernel_tier or TIERS

    def is_wanted(job: Job) -> bool:
        if not job.suite.in_every_shape:
            return (job.shape, job.tier) == (shapes[0], tiers[0])
        sample = FUSED_SAMPLE.get(job.shape, FUSED_SAMPLE["cpu"]).split()
        return bool(arguments.kernel_tier) or job.tier != "fused" or job.path.stem in sample

    available = [
        (name, job)
        for shape, tier in itertools.product(shapes, tiers)
        for name, suite in SUITES.items()
        if name != "unit" or arguments.build_dir
        for path in sorted(SOURCE_DIR.glob(suite.pattern))
        if is_wanted(job := Job(suite, path, shape, tier))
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
    return sorted(named, key=lambda job: (job.tier != "fused", job.suite != SUITES["fuzz"]))


def build_interpreter(context: Context, shape: str) -> None:
    """Or else every cluster that starts in the meantime would build it too."""
    settings = {**context.forced, "pg_offload.kernel_shape": shape, TIER: "interpreted"}
    with context.database() as name, context.cluster.connect(name, settings) as session:
        session.execute("CREATE TABLE one AS SELECT 1 AS n; SELECT sum(n) FROM one")


def report(job: Job, outcome: Outcome, seconds: float) -> None:
    verdict = "FAIL" if outcome.failures else "ok"
    name = f"{job.path.relative_to(SOURCE_DIR)} [{job.shape}, {job.tier}]"
    print(f"{verdict:4} {name:66} {seconds:5.1f} s  {outcome.remark or f'{outcome.passed} passed'}")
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
            shapes = {job.shape for job in jobs if job.tier != "fused"}
            list(pool.map(functools.partial(build_interpreter, context), shapes))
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
