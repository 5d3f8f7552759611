"""pgTAP files. The runner supplies no_plan() and finish(), so a file holds only its tests."""

import re
from pathlib import Path

from harness.session import PSQL
from suites.context import Context, Outcome, run_program


def run(path: Path, context: Context) -> Outcome:
    # The routines of test/support turn offload on for the query under test. Set-up statements and
    # pgTAP's own bookkeeping stay stock.
    settings = {**context.forced, "pg_offload.enabled": "off"}
    options = ["--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
    script = ["--command=SELECT no_plan()", f"--file={path}", "--command=SELECT finish()"]
    with context.database() as database:
        environment = context.cluster.client_environment(database, settings)
        environment["GEONAMES_FILE"] = str(context.geonames)
        psql = run_program([*PSQL, *options, *script], environment)

    passed = len(re.findall(r"^ok \d+", psql.stdout, re.MULTILINE))
    failures = re.findall(r"^not ok \d+.*(?:\n#.*)*", psql.stdout, re.MULTILINE)
    # PostgreSQL says so at a commit if a swallowed error has left a pin or a reference behind.
    failures += re.findall(r"WARNING: .*(?:leak|was not closed|non-empty SPI stack).*", psql.stdout)
    # A test whose result was never printed, as under PERFORM, would otherwise go unnoticed.
    complete = f"1..{passed + len(failures)}" in psql.stdout.splitlines()
    if psql.returncode != 0 or not complete:
        failures.append("\n".join(["did not finish:", *psql.stdout.splitlines()[-12:]]))
    return Outcome(passed, failures)
