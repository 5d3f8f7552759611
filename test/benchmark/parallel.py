"""Spreading work on tables over several connections."""

import contextlib
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed

from benchmark.postgres import STOCK
from harness.cluster import Cluster
from harness.progress import Progress
from harness.session import Session

Submit = Callable[[str], Future[None]]


@contextlib.contextmanager
def connections(cluster: Cluster, count: int, database: str = "postgres") -> Iterator[Submit]:
    """Yields a function that queues a script. Scripts start in order, and share the connections."""
    idle: queue.SimpleQueue[Session] = queue.SimpleQueue()
    with contextlib.ExitStack() as resources:

        def run(script: str) -> None:
            try:
                session = idle.get_nowait()
            except queue.Empty:
                session = resources.enter_context(cluster.connect(database, STOCK))
            session.execute(script)
            idle.put(session)

        pool = ThreadPoolExecutor(count)
        try:
            yield lambda script: pool.submit(run, script)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def run_side_by_side(
    cluster: Cluster, activity: str, scripts: Sequence[str], cores: int, database: str = "postgres"
) -> None:
    progress = Progress(activity)
    with connections(cluster, cores, database) as submit:
        for done, future in enumerate(as_completed(map(submit, scripts)), 1):
            future.result()
            progress.show(done, len(scripts))


def page_ranges(cluster: Cluster, table: str, parts: int, database: str) -> list[range]:
    [[size]] = cluster.execute(
        f"SELECT pg_relation_size('{table}') / current_setting('block_size')::int", database
    )
    return split(range(int(size)), parts)


def split(pages: range, parts: int) -> list[range]:
    bounds = [pages.start + len(pages) * part // parts for part in range(parts + 1)]
    return [part for part in map(range, bounds, bounds[1:]) if part]


def prewarm(
    cluster: Cluster, relations: Sequence[str], cores: int, database: str = "postgres"
) -> None:
    cluster.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm", database)
    reads = [
        f"SELECT pg_prewarm('{relation}', first_block => {pages[0]}, last_block => {pages[-1]})"
        for relation in relations
        for pages in page_ranges(cluster, relation, cores, database)
    ]
    run_side_by_side(cluster, "reading into memory", reads, cores, database)
