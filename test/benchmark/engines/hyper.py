"""Tableau's Hyper, with telemetry off, over copies of the tables."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark.engines.copies import TableCopy
from benchmark.engines.engine import guarded, milliseconds_of
from harness import packages
from harness.session import NULL, Rows

PACKAGE = "tableauhyperapi==0.0.26963"


class Hyper:
    def __init__(self, connection: Any, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout

    def rows(self, query: str) -> Rows:
        with self._guarded():
            rows = self._connection.execute_list_query(query)
        return [[NULL if value is None else str(value) for value in row] for row in rows]

    def timed(self, query: str) -> tuple[None, float]:
        """Making Python's objects of the rows can take longer than the query."""
        with self._guarded():
            return None, milliseconds_of(lambda: self._connection.execute_command(query))

    def _guarded(self) -> contextlib.AbstractContextManager[None]:
        return guarded(self._timeout, self._connection.cancel, module().HyperException)


def module() -> Any:
    return packages.load_module("tableauhyperapi", PACKAGE)


@contextlib.contextmanager
def start(
    tables: Sequence[TableCopy], cores: int, timeout: float, scratch: Path
) -> Iterator[Hyper]:
    api = module()
    telemetry = api.Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU
    parameters = {"log_config": "", "hard_concurrent_query_thread_limit": str(cores)}
    database = scratch / "tables.hyper"
    with (
        api.HyperProcess(telemetry, parameters=parameters) as process,
        api.Connection(
            process.endpoint, database, api.CreateMode.CREATE, {"time_zone": "UTC"}
        ) as connection,
    ):
        for table in tables:
            files = ", ".join(f"'{path}'" for path in table.files)
            connection.execute_command(f"CREATE {table.create}")
            connection.execute_command(
                f"COPY {table.name} FROM ARRAY[{files}] (FORMAT csv, HEADER)"
            )
        yield Hyper(connection, timeout)
