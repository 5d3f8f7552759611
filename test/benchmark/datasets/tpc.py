"""TPC's schemas, queries and data, which come from packages."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.datasets.dataset import Site
from harness import packages

GENERATOR = "tpcgen-cli==4.0.0"
# The newest DuckDB for which both extensions are packaged. It is not the one that is timed.
EXTENSIONS_VERSION = "1.5.5"
TEXTS = packages.CACHE / f"tpc-texts-{EXTENSIONS_VERSION}"


@dataclass(frozen=True)
class Texts:
    """Tables by name, as CREATE TABLE with no key; their primary keys; and queries by number."""

    tables: dict[str, str]
    keys: dict[str, str]
    queries: dict[str, str]


def texts(benchmark: str) -> Texts:
    """They are kept in the cache, so a machine that is given that needs no extension."""
    path = TEXTS / f"{benchmark}.json"
    if not path.exists():
        TEXTS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TEXTS) as scratch:
            unfinished = Path(scratch) / path.name
            run_extension(benchmark, "texts", str(unfinished))
            unfinished.rename(path)
    return Texts(**json.loads(path.read_text(encoding="utf-8")))


def run_extension(benchmark: str, *arguments: str) -> None:
    """A process can hold only one version of DuckDB, so tpc_extension.py gets its own."""
    names = ["duckdb", "duckdb-extension-tpch", "duckdb-extension-tpcds"]
    folder = packages.install(*(f"{name}=={EXTENSIONS_VERSION}" for name in names))
    [extension] = folder.rglob(f"{benchmark}.duckdb_extension")
    subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("tpc_extension.py"), extension, *arguments],
        env=os.environ | {"PYTHONPATH": str(folder)},
        check=True,
    )


def generate(site: Site, benchmark: str, scale: float, tables: Sequence[str], parts: int) -> None:
    generator = packages.install(GENERATOR) / "bin/tpcgen-cli"
    options = [f"--scale-factor={scale}", f"--tables={','.join(tables)}", f"--parts={parts}"]
    options += [f"--output-dir={site.csv_folder}", f"--num-threads={site.cores}", "--quiet"]
    subprocess.run([generator, benchmark, "csv", *options], check=True)
