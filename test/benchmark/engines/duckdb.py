"""DuckDB in this process, over in-memory copies of the tables."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark.engines.copies import TableCopy
from benchmark.engines.engine import guarded, milliseconds_of
from harness import packages
from harness.session import NULL, Rows

PACKAGE = "duckdb==2.0.1"
AS_POSTGRESQL = """
    SET integer_division = true;
    SET default_null_order = 'nulls_last_on_asc_first_on_desc';
    SET TimeZone = 'UTC'"""


class DuckDb:
    def __init__(self, connection: Any, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout

    def rows(self, query: str) -> Rows:
        with self._guarded():
            rows = self._connection.execute(
                f"SELECT COLUMNS(*)::VARCHAR FROM ({_translate(query)}\n)"
            ).fetchall()
        return [[NULL if value is None else value for value in row] for row in rows]

    def timed(self, query: str) -> tuple[None, float]:
        """Making Python's objects of the rows can take longer than the query."""
        translated = _translate(query)
        with self._guarded():
            return None, milliseconds_of(lambda: self._connection.execute(translated).complete())

    def _guarded(self) -> contextlib.AbstractContextManager[None]:
        return guarded(self._timeout, self._connection.interrupt, module().Error)


def module() -> Any:
    return packages.load_module("duckdb", PACKAGE)


def connect(cores: int) -> Any:
    settings = {"threads": cores, "autoinstall_known_extensions": False}
    connection = module().connect(config=settings)
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextlib.contextmanager
def start(
    tables: Sequence[TableCopy], cores: int, timeout: float, scratch: Path
) -> Iterator[DuckDb]:
    with connect(cores) as connection:
        connection.execute(f"{AS_POSTGRESQL}; SET temp_directory = '{scratch}/duckdb'")
        for table in tables:
            connection.execute(f"CREATE {table.create}")
            columns = connection.execute(f"DESCRIBE {table.name}").fetchall()
            types = {name: type_name for name, type_name, *_ in columns}
            connection.execute(
                f"INSERT INTO {table.name} FROM read_csv({list(map(str, table.files))}, "
                f"columns = {types}, header = true, auto_detect = false, "
                "quote = '\"', escape = '\"', allow_quoted_nulls = false)"
            ).complete()
        yield DuckDb(connection, timeout)


def _translate(query: str) -> str:
    """DuckDB's ~ must match the whole string."""
    return re.sub(r"(\w+) ~ ('[^']*')", r"regexp_matches(\1, \2)", query)
