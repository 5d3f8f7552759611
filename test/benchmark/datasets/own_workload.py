"""The project's own workload as a suite."""

from collections.abc import Sequence

from benchmark import parallel, postgres, workload
from benchmark.datasets.dataset import Dataset, Site
from harness.cluster import Settings


class Workload(Dataset):
    """Its tables are in the database `postgres`, and only those that are asked for are filled."""

    name = "workload"
    title = "the workload"
    bytes_at_scale_1 = workload.ROWS_AT_SCALE_1 * workload.BYTES_PER_ROW
    # Its hard cases and pgbench measure writes, which need the usual WAL.
    settings: Settings = {}  # noqa: RUF012 - a Mapping is read-only

    @property
    def rows(self) -> int:
        return round(self.scale * workload.ROWS_AT_SCALE_1)

    def queries(self) -> dict[str, str]:
        return workload.QUERIES

    def fill(self, site: Site) -> None:
        self.load(site, list(workload.QUERIES.values()))

    def database(self) -> str:
        return "postgres"

    def describe(self) -> str:
        return f"{self.rows:,} rows"

    def load(self, site: Site, queries: Sequence[str]) -> None:
        workload.load(site.cluster, workload.tables_of(queries), self.rows, site.cores)

    def mark_as_changed(self, site: Site, queries: Sequence[str]) -> None:
        workload.mark_as_changed(site.cluster, workload.tables_of(queries))

    def use_all_cores(self, site: Site, queries: Sequence[str]) -> None:
        postgres.use_all_cores(site.cluster, workload.tables_of(queries), site.cores)

    def prewarm(self, site: Site, queries: Sequence[str]) -> None:
        parallel.prewarm(site.cluster, workload.tables_of(queries), site.cores)
