"""Tests of the cache in clusters of their own, through test/support/resident_pages.sql."""

import re
from collections import Counter
from pathlib import Path
from typing import ClassVar

from harness.cluster import TIER, Cluster, Settings
from harness.scenario import PATIENCE_SECONDS, Scenario
from harness.session import Session

SUPPORT = Path(__file__).parents[1] / "support"
SEGMENT_PAGES = 1024

# The routines turn offload on for the query under test.
STOCK: Settings = {"pg_offload.enabled": "off"}
EAGERLY_PARALLEL = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET seq_page_cost = 0"


def install_routines(cluster: Cluster, database: str = "postgres") -> None:
    with cluster.connect(database, STOCK) as session:
        session.execute("CREATE EXTENSION pg_offload")
        for name in ("fixtures.sql", "plans.sql", "resident_pages.sql"):
            session.execute((SUPPORT / name).read_text(encoding="utf-8"))


def count_pages(description: str) -> Counter[str]:
    """Parses '9 resident, 1 streamed'."""
    return Counter({kind: int(pages) for pages, kind in re.findall(r"(\d+) (\w+)", description)})


def checked_scan(session: Session, query: str) -> Counter[str]:
    return count_pages(session.value(f"SELECT checked_scan($query${query}$query$, true)"))


def scan_of(session: Session, table: str = "t") -> str:
    return session.value(f"SELECT scan_of('{table}')")


def create_table(session: Session, pages: int, table: str = "t") -> None:
    session.execute(
        f"DROP TABLE IF EXISTS {table}; CALL create_sparse_table('{table}', {pages});VACUUM {table}"
    )


class CacheScenario(Scenario):
    """The tests of a class share a cluster, so that its kernels are built once."""

    settings: ClassVar[Settings] = {}
    environment: ClassVar[dict[str, str]] = {}
    cluster: ClassVar[Cluster]

    @classmethod
    def setUpClass(cls) -> None:
        settings = {"statement_timeout": f"{PATIENCE_SECONDS}s", TIER: cls.tier, **cls.settings}
        cls.cluster = cls.enterClassContext(Cluster(settings, environment=cls.environment))
        install_routines(cls.cluster)

    def connect(self, cluster: Cluster | None = None, database: str = "postgres") -> Session:
        settings = {**self.forced, **STOCK}
        return self.enterContext((cluster or self.cluster).connect(database, settings))
