"""Queries that a device has little to offer, under `auto` and with the extension off."""

import argparse
import contextlib
import itertools
import operator
import random
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmark import changes, learning, parallel
from benchmark.datasets.dataset import Site
from benchmark.queries import named_queries, select
from benchmark.report import Report
from harness.cluster import Cluster, Settings
from harness.plans import runs_on_device
from harness.session import Rows

AUTO: Settings = {"pg_offload.device": "auto"}
# Each side's median is taken over this long, and over this many runs at least.
SECONDS, LEAST_RUNS, MOST_RUNS = 4.0, 12, 300

FOLDER = Path(__file__).parent / "awkward"
WRITTEN = "SELECT sum(amount) FROM written WHERE n < 100"
AFTER_RESTART = "SELECT sum(amount) FROM plain WHERE n + n % 7 < 100"
UNSEEN = {
    "seen for the first time": "SELECT sum(amount) FROM plain WHERE {} < 100",
    "a new aggregate with no filter": "SELECT sum({}) FROM plain",
    "a new top N": "SELECT * FROM plain ORDER BY {}, id LIMIT 10",
}


def _unseen_queries(template: str) -> Iterator[str]:
    """Each has a kernel of its own, which a kept cluster is unlikely to have stored."""
    for operators in random.sample(list(itertools.product("+-*&|#", repeat=4)), MOST_RUNS):
        terms = "".join(f") {operator} (n % 7" for operator in operators)
        yield template.format(f"(n{terms})")


def compare(cluster: Cluster, rows: int, arguments: argparse.Namespace) -> bool:
    """Says whether every answer was stock's."""
    if not cluster.execute(
        f"SELECT 1 FROM pg_namespace WHERE obj_description(oid) = '{rows} rows'"
    ):
        script = f"""\\set rows {rows // 3}\n\\include '{FOLDER / "schema.sql"}'
            COMMENT ON SCHEMA awkward IS '{rows} rows'"""
        parallel.run_side_by_side(cluster, "loading the awkward tables", [script], 1)
    queries = select(named_queries(FOLDER / "queries.sql"), arguments.awkward or ["*"])
    all_agree = learning.compare(
        cluster, "postgres", queries, arguments, {"search_path": "awkward"}
    )
    if arguments.awkward:
        return all_agree

    print()
    report = Report(["stock"], ["auto"], heading="never slower", label_width=32)

    def measure(
        label: str, queries: Iterator[str], before: Callable[[], object] | None = None
    ) -> None:
        nonlocal all_agree
        times: dict[str, list[float]] = {"stock": [], "auto": []}
        with contextlib.ExitStack() as stack:
            for run, query in enumerate(itertools.islice(queries, MOST_RUNS)):
                answers: list[Rows] = []
                # Each goes first in turn, so that a drift favours neither.
                for side in sorted(times, reverse=run % 2 == 1):
                    if before or (not answers and run == 0):
                        if before:
                            before()
                        session = stack.enter_context(cluster.connect(settings=AUTO))
                        session.execute("SET search_path = awkward")
                    is_on = side == "auto"
                    # Setting this makes plans be made again, for both sides alike.
                    session.execute(f"SET pg_offload.enabled = {is_on}")
                    answer, milliseconds = session.timed(query)
                    answers.append(answer)
                    times[side].append(milliseconds)
                all_agree &= answers[0] == answers[1]
                if run >= LEAST_RUNS and (before or sum(times["stock"]) > 1000 * SECONDS):
                    break
            session.execute("SET pg_offload.enabled = on")
            mark = "" if runs_on_device(session, query) else "S"
        # The machine's speed drifts less between two neighbouring runs than over all of them.
        stock = statistics.median(times["stock"])
        auto = stock * statistics.median(map(operator.truediv, times["auto"], times["stock"]))
        verdict = "SLOWER" if auto > 1.25 * stock + 0.03 else ""
        report.add(label, {"stock": stock, "auto": auto}, {"auto": mark}, verdict)

    site = Site(cluster, "postgres", arguments.cores, cluster.folder)
    with changes.writing(site, [changes.Table.describe(site, "awkward.written")]):
        measure("under heavy writes", itertools.repeat(WRITTEN))
    cluster.execute("SELECT offload.prewarm('awkward.plain')")
    for label, template in UNSEEN.items():
        measure(label, _unseen_queries(template))
    measure("the first after a restart", itertools.repeat(AFTER_RESTART), cluster.restart)
    report.print_legend()
    return all_agree
