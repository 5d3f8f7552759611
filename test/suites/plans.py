"""A benchmark suite at a tiny scale: stock's answers, and the listed queries whole."""

import re
from pathlib import Path

from benchmark.datasets.application import Application
from benchmark.datasets.dataset import Dataset
from benchmark.datasets.tpcds import TpcDs
from benchmark.datasets.tpch import TpcH
from benchmark.postgres import STOCK
from harness import whole
from harness.answers import Reference
from harness.cluster import Cluster, Settings
from harness.session import Session, SqlError
from suites.context import Context, Outcome

DATASETS: dict[str, Dataset] = {"tpch": TpcH(0.01), "tpcds": TpcDs(0.01), "app": Application(0.05)}
SETTINGS: Settings = {
    # ANALYZE then reads every row, so the plans are the same in each run.
    "default_statistics_target": 300,
    "work_mem": "64MB",
    "statement_timeout": "120s",
}


def run(path: Path, context: Context) -> Outcome:
    """The file is named after a suite, and lists the queries that must be whole."""
    dataset = DATASETS[path.stem]
    queries = dataset.queries()
    listed = re.sub(r"#.*", "", path.read_text(encoding="utf-8")).split()
    suffix = f":{context.forced['pg_offload.kernel_shape']}"
    listed = [own for name in listed if ":" not in (own := name.removesuffix(suffix))]
    failures = [f"no query is called {name}" for name in listed if name not in queries]
    passed = 0
    found_whole = []
    with Cluster(SETTINGS) as cluster, dataset.site(cluster, cores=1) as site:
        dataset.load(site, list(queries.values()))
        cluster.execute("CREATE EXTENSION pg_offload", site.database)
        with (
            cluster.connect(site.database, STOCK) as stock,
            cluster.connect(site.database, context.forced) as forced,
        ):
            for name, query in queries.items():
                try:
                    problem = _difference(stock, forced, query)
                    execution = whole.analyze(forced, query)
                except SqlError as error:
                    failures.append(f"query {name}: {error}")
                    continue
                if execution.is_whole and execution.devices:
                    found_whole.append(name)
                elif name in listed:
                    problem = problem or f"not whole on a device: {execution.describe()}"
                failures += [f"query {name}: {problem}"] if problem else []
                passed += not problem

    remark = f"{passed} passed, {len(found_whole)} whole"
    if unlisted := [name for name in found_whole if name not in listed]:
        remark += f"; whole but not listed: {' '.join(unlisted)}"
    return Outcome(passed, failures, remark)


def _difference(stock: Session, forced: Session, query: str) -> str:
    reference = Reference(query, stock.describe(query), stock.execute(query), stock.execute)
    return reference.difference(forced.execute(query), exact=True)
