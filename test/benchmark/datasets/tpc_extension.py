"""Asks DuckDB's tpch or tpcds extension for its texts or its data.

tpc_extension.py EXTENSION texts FILE
tpc_extension.py EXTENSION data FOLDER SCALE
"""

import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

EMPTY_TABLES = {"tpch": "CALL dbgen(sf = 0)", "tpcds": "CALL dsdgen(sf = 0, keys = true)"}
GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
PRIMARY_KEY = re.compile(r", PRIMARY KEY\((.*?)\)")


def write_texts(connection: Any, benchmark: str, path: Path) -> None:
    connection.execute(EMPTY_TABLES[benchmark])
    tables = dict(connection.execute("SELECT table_name, sql FROM duckdb_tables()").fetchall())
    queries = connection.execute(f"FROM {benchmark}_queries() ORDER BY 1").fetchall()
    texts = {
        "tables": {name: PRIMARY_KEY.sub("", sql) for name, sql in tables.items()},
        "keys": {name: key[1] for name, sql in tables.items() if (key := PRIMARY_KEY.search(sql))},
        "queries": {str(number): query.strip().rstrip(";") for number, query in queries},
    }
    path.write_text(json.dumps(texts), encoding="utf-8")


def write_data(connection: Any, benchmark: str, folder: Path, scale: float) -> None:
    connection.execute(f"CALL {GENERATORS[benchmark]}(sf = {scale})")
    for [table] in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
        (folder / table).mkdir()
        connection.execute(f"COPY {table} TO '{folder / table}/1.csv' (HEADER)")


def main() -> None:
    extension, command, target, *scale = sys.argv[1:]
    connection = importlib.import_module("duckdb").connect()
    connection.execute(f"SET enable_progress_bar = false; LOAD '{extension}'")
    if command == "texts":
        write_texts(connection, Path(extension).stem, Path(target))
    else:
        write_data(connection, Path(extension).stem, Path(target), float(scale[0]))


if __name__ == "__main__":
    main()
