"""Queries that a device has little to offer, under `auto` and with the extension off."""

import contextlib
import itertools
import operator
import random
import statistics
from collections.abc import Callable, Iterator

from benchmark import changes, parallel, postgres
from benchmark.report import Report
from harness.cluster import Cluster, Settings
from harness.plans import runs_on_device, starts_on_host
from harness.session import Rows

AUTO: Settings = {"pg_offload.device": "auto"}
# Each side's median is taken over this long, and over this many runs at least.
SECONDS, LEAST_RUNS, MOST_RUNS = 4.0, 12, 300
BUILD_SECONDS = 30

TABLES = """
    DROP SCHEMA IF EXISTS awkward CASCADE; CREATE SCHEMA awkward; SET search_path = awkward, public;
    CREATE TABLE tiny AS SELECT g AS id, g % 10 AS n FROM generate_series(1, 500) g;
    CREATE TABLE plain AS SELECT g AS id, pick(g, 1, 1000) AS n,
        pick(g, 2, 100000) * 0.01 AS amount, word(g, 3) AS label FROM generate_series(1, {rows}) g;
    CREATE UNIQUE INDEX ON plain (id);
    CREATE TABLE fresh AS TABLE plain;
    CREATE TABLE written AS TABLE plain;
    CREATE TABLE wide AS SELECT id, {wide_columns}, n FROM plain WHERE id <= {rows} / 10;
    CREATE TABLE toasted AS SELECT id, repeat(md5(id::text) || label, 300) AS body FROM plain
        WHERE id <= {rows} / 100;
    CREATE TABLE daily (day int, n int, amount numeric) PARTITION BY LIST (day);
    SELECT format('CREATE TABLE daily_%s PARTITION OF daily FOR VALUES IN (%1$s)', day)
    FROM generate_series(1, 365) day \\gexec
    INSERT INTO daily SELECT 1 + id % 365, n, amount FROM plain;
    ANALYZE fresh; VACUUM ANALYZE tiny, plain, written, wide, toasted, daily; CHECKPOINT"""

QUERIES = {
    "a tiny table": "SELECT n, count(*) FROM tiny WHERE id > 5 GROUP BY 1 ORDER BY 1",
    "an index lookup": "SELECT * FROM plain WHERE id = 12345",
    "an index range": "SELECT sum(amount) FROM plain WHERE id BETWEEN 1000 AND 30000",
    "LIMIT 1": "SELECT n FROM plain WHERE n = 7 LIMIT 1",
    "LIMIT 1 in an index's order": "SELECT * FROM plain WHERE n = 7 ORDER BY id DESC LIMIT 1",
    "nearly every row passes": "SELECT * FROM plain WHERE n > 3 OFFSET 1000000000",
    "wide rows": "SELECT * FROM wide WHERE n < 500 OFFSET 1000000000",
    "TOASTed text": "SELECT count(*) FROM toasted WHERE body LIKE '%0amber%'",
    "TOASTed text, seldom read": "SELECT count(*) FROM toasted "
    "WHERE id % 100 = 0 AND body LIKE '%0amber%'",
    "never vacuumed": "SELECT sum(amount) FROM fresh WHERE n < 100",
    "one day of 365": "SELECT sum(amount) FROM daily WHERE day = 200 AND n < 500",
    "many groups": "SELECT n, id % 997, count(*) FROM plain "
    "WHERE n < 250 GROUP BY 1, 2 OFFSET 1000000000",
    "inside a nested loop": "SELECT sum((SELECT sum(n) FROM plain p "
    "WHERE p.id BETWEEN t.id * 100 AND t.id * 100 + 50)) FROM tiny t",
}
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


def _wait_for_kernel(cluster: Cluster, query: str) -> None:
    """Queries whose kernels are being built have rows of their own."""
    with cluster.connect(settings={**AUTO, "search_path": "awkward"}) as session:
        postgres.wait_for_kernels(
            lambda sql: not starts_on_host(session, sql), query, BUILD_SECONDS
        )


def compare(cluster: Cluster, rows: int) -> bool:
    """Says whether every answer was stock's."""
    wide_columns = ", ".join(f"md5((id + {number})::text) AS c{number}" for number in range(30))
    script = TABLES.format(rows=rows // 3, wide_columns=wide_columns)
    parallel.run_side_by_side(cluster, "loading the awkward tables", [script], 1)
    print()
    report = Report(["stock"], ["auto"], heading="never slower", label_width=32)
    all_agree = True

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
        verdict = "SLOWER" if auto > max(1.1 * stock, stock + 1) else ""
        report.add(label, {"stock": stock, "auto": auto}, {"auto": mark}, verdict)

    cluster.execute("TABLE offload.devices")
    for label, query in QUERIES.items():
        _wait_for_kernel(cluster, query)
        measure(label, itertools.repeat(query))
    with changes.writing(cluster, [changes.Table.describe(cluster, "awkward.written")], True):
        measure("under heavy writes", itertools.repeat(WRITTEN))
    cluster.execute("SELECT offload.prewarm('awkward.plain')")
    _wait_for_kernel(cluster, AFTER_RESTART)
    for label, template in UNSEEN.items():
        measure(label, _unseen_queries(template))
    measure("the first after a restart", itertools.repeat(AFTER_RESTART), cluster.restart)
    report.print_legend()
    cluster.execute("DROP SCHEMA awkward CASCADE")
    return all_agree
