"""Tests whose output must equal a file in expected/: pg_regress and the isolation tester."""

import tempfile
from pathlib import Path

from harness.cluster import pg_config
from suites.context import Context, Outcome, difference, run_program


def run_regress(path: Path, context: Context) -> Outcome:
    return _run("regress/pg_regress", path, context)


def run_isolation(path: Path, context: Context) -> Outcome:
    return _run("isolation/pg_isolation_regress", path, context)


def _run(driver: str, path: Path, context: Context) -> Outcome:
    inputs = path.parents[1]
    expected = inputs / "expected" / f"{path.stem}.out"
    if context.update_expected:
        expected.touch()
    with context.database() as database, tempfile.TemporaryDirectory() as outputs:
        command: list[str | Path] = [
            pg_config("--pkglibdir") / "pgxs/src/test" / driver,
            f"--bindir={pg_config('--bindir')}",
            f"--inputdir={inputs}",
            f"--outputdir={outputs}",
            f"--dbname={database}",
            "--use-existing",
            path.stem,
        ]
        finished = run_program(
            command, context.cluster.client_environment(database, context.forced)
        )
        if finished.returncode == 0:
            return Outcome(passed=1)
        result = Path(outputs, "results", expected.name)
        if not (result.exists() and expected.exists()):
            return Outcome(failures=[finished.stdout])
        actual = result.read_text(encoding="utf-8")

    changes = difference(expected.read_text(encoding="utf-8"), actual, (expected.name, "actual"))
    if changes and context.update_expected:
        expected.write_text(actual, encoding="utf-8")
        return Outcome(passed=1, remark=f"{expected.name} rewritten")
    return Outcome(failures=[changes or finished.stdout])
