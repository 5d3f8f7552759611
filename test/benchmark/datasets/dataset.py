"""What every suite provides."""

import abc
import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark import parallel, postgres
from benchmark.queries import tables_named
from harness.cluster import Cluster, Settings

DEFAULT_LOCALE = "C.UTF-8"


@dataclass(frozen=True)
class Site:
    """Where a suite is loaded. A loader may leave `csv_folder`/TABLE/*.csv for the peers."""

    cluster: Cluster
    database: str
    cores: int
    csv_folder: Path

    def column(self, query: str) -> list[str]:
        with self.cluster.connect(self.database, postgres.STOCK) as session:
            return [value for [value] in session.execute(query)]


class Dataset(abc.ABC):
    name: str
    title: str
    # Tables and indexes at scale 1, with some to spare.
    bytes_at_scale_1: int
    default_locale = DEFAULT_LOCALE
    # None of these changes how a query runs.
    settings: Settings = {  # noqa: RUF012 - a Mapping is read-only
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "wal_buffers": "256MB",
        "wal_init_zero": "off",
        "wal_recycle": "off",
        "max_wal_size": "64GB",
    }

    def __init__(self, scale: float, locale: str | None = None) -> None:
        self.scale = scale
        self.locale = locale or self.default_locale

    @abc.abstractmethod
    def queries(self) -> dict[str, str]:
        """By name, each without a semicolon."""

    @abc.abstractmethod
    def fill(self, site: Site) -> None:
        """Creates the tables in an empty database, indexed, frozen and analysed."""

    def database(self) -> str:
        return re.sub(r"\W", "_", f"{self.name}_{self.scale:g}_{self.locale}").lower()

    def describe(self) -> str:
        return f"{self.title}, scale {self.scale:g}, {self.locale}"

    def size(self) -> int:
        return round(self.scale * self.bytes_at_scale_1)

    @contextlib.contextmanager
    def site(self, cluster: Cluster, cores: int) -> Iterator[Site]:
        with tempfile.TemporaryDirectory(prefix="pg_offload-data.") as scratch:
            csv_folder = Path(scratch) / "csv"
            csv_folder.mkdir()
            cluster.hand_over(Path(scratch))
            cluster.hand_over(csv_folder)
            yield Site(cluster, self.database(), cores, csv_folder)

    def load(self, site: Site, queries: Sequence[str]) -> None:
        """Does nothing if a kept cluster already has the database."""
        # The comment is set last, so an interrupted load is done again.
        if site.cluster.execute(
            f"SELECT 1 FROM pg_database WHERE datname = '{site.database}' "
            "AND shobj_description(oid, 'pg_database') = 'loaded'"
        ):
            return
        started = time.monotonic()
        site.cluster.execute(f"""
            SET client_min_messages = warning;
            DROP DATABASE IF EXISTS {site.database};
            CREATE DATABASE {site.database} TEMPLATE template0 LOCALE '{self.locale}'""")
        self.fill(site)
        for table in site.column(f"{_relations('r')} AND relallvisible < relpages"):
            print(f"not all pages of {table} are all-visible", file=sys.stderr)
        site.cluster.execute(f"COMMENT ON DATABASE {site.database} IS 'loaded'")
        print(f"loaded {site.database}: {time.monotonic() - started:.0f} s", file=sys.stderr)

    def mark_as_changed(self, site: Site, queries: Sequence[str]) -> None:
        """So that a kept cluster loads the tables of these queries again."""
        site.cluster.execute(f"COMMENT ON DATABASE {site.database} IS NULL")

    def tables(self, site: Site, queries: Sequence[str]) -> list[str]:
        """The tables that these queries name."""
        return tables_named(queries, site.column(_relations("r,p") + " AND NOT relispartition"))

    def use_all_cores(self, site: Site, queries: Sequence[str]) -> None:
        """Small tables stay as they are, or each join of them would start workers."""
        large = "pg_relation_size(oid) >= pg_size_bytes('8MB')"
        tables = site.column(f"{_relations('r')} AND {large}")
        postgres.use_all_cores(site.cluster, tables, site.cores, site.database)

    def prewarm(self, site: Site, queries: Sequence[str]) -> None:
        relations = site.column(f"{_relations('r,i')} ORDER BY relkind")
        parallel.prewarm(site.cluster, relations, site.cores, site.database)


def _relations(kinds: str) -> str:
    return (
        "SELECT relname FROM pg_class "
        f"WHERE relnamespace = 'public'::regnamespace AND relkind = ANY ('{{{kinds}}}')"
    )
