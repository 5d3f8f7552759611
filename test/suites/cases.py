"""Plain SQL scripts that must print the same with offload forced as with it off."""

import re
from pathlib import Path

from harness.cluster import Settings
from harness.plans import OFFLOAD_NODE
from harness.session import PSQL, parse_messages
from suites.context import Context, Outcome, difference, run_program

LOG_EVERY_PLAN: Settings = {
    "session_preload_libraries": "pg_offload,auto_explain",
    "auto_explain.log_min_duration": 0,
}


def run(path: Path, context: Context) -> Outcome:
    script = path.read_text(encoding="utf-8")
    has_icu = context.cluster.execute("SELECT 1 FROM pg_collation WHERE collname = 'en-x-icu'")
    if "-x-icu" in script and not has_icu:
        return Outcome(remark="skipped: this PostgreSQL has no ICU")
    stock, _ = _run_script(path, context, {"pg_offload.enabled": "off"})
    forced, log = _run_script(path, context, {**context.forced, **LOG_EVERY_PLAN})
    offloaded = sum(OFFLOAD_NODE in entry for entry in log)
    fallbacks = [reason for entry in log for reason in re.findall(r"Fallback: (.*)", entry)]
    marked = re.findall(r"^-- expect error: (.*)", script, re.MULTILINE)
    raised = [message.text for message in parse_messages(stock) if message.severity != "NOTICE"]

    if raised != marked:
        return Outcome(failures=[f"the file expects errors {marked}, but stock raised {raised}"])
    if forced != stock:
        return Outcome(failures=[difference(stock, forced, ("stock", "offloaded"))])
    if fallbacks:
        return Outcome(failures=[f"statements fell back: {fallbacks}"])
    if not offloaded:
        return Outcome(failures=["no statement was offloaded"])
    return Outcome(passed=1, remark=f"{offloaded} plans offloaded")


def _run_script(path: Path, context: Context, settings: Settings) -> tuple[str, list[str]]:
    """What psql printed, and what the server logged."""
    # An error's context tells whether a parallel worker or the leader met it, which is chance.
    command = [*PSQL, "--echo-queries", "--set=SHOW_CONTEXT=never", "--set=QUIET=off"]
    with context.database() as database:
        environment = context.cluster.client_environment(database, settings)
        psql = run_program([*command, f"--file={path}"], environment)
    if psql.returncode != 0:
        raise RuntimeError(f"psql failed:\n{psql.stdout[-2000:]}")
    output = re.sub(r"^LOCATION: .*\n", "", psql.stdout, flags=re.MULTILINE)
    return output, context.cluster.log_entries(database)
