"""A connection to PostgreSQL as an engine."""

import contextlib
import time
from collections.abc import Iterator

from benchmark.engines.engine import QueryError, QueryTimeoutError
from harness.cluster import Cluster, Settings
from harness.session import Rows, Session, SqlError

QUERY_CANCELED = "57014"
RECOVERY_SECONDS = 120


class PostgreSql:
    def __init__(self, session: Session) -> None:
        self.session = session

    def rows(self, query: str) -> Rows:
        with translated_errors():
            return self.session.execute(query)

    def timed(self, query: str) -> tuple[Rows, float]:
        with translated_errors():
            return self.session.timed(query)


@contextlib.contextmanager
def connect(cluster: Cluster, database: str, settings: Settings) -> Iterator[PostgreSql]:
    """Waits while the server recovers, so that a query that crashed it does not end the run."""
    deadline = time.monotonic() + RECOVERY_SECONDS
    while True:
        try:
            session = cluster.connect(database, settings)
            break
        except (RuntimeError, SqlError) as error:
            is_recovering = "database system is" in str(error) or "crash" in str(error)
            if not is_recovering or time.monotonic() > deadline:
                raise
            time.sleep(0.5)
    with session:
        yield PostgreSql(session)


@contextlib.contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        timed_out = error.message.sqlstate == QUERY_CANCELED
        raise (QueryTimeoutError if timed_out else QueryError)(str(error)) from error
    except RuntimeError as error:
        raise QueryError(str(error)) from error
