"""What dashboards and ORMs send to an invented application's database."""

from pathlib import Path

from benchmark import postgres
from benchmark.datasets.dataset import Dataset, Site
from benchmark.queries import named_queries

FOLDER = Path(__file__).parent / "app"
EVENTS_AT_SCALE_1 = 1_000_000


class Application(Dataset):
    name = "app"
    title = "an application's queries"
    bytes_at_scale_1 = 800_000_000
    default_locale = "en_US.UTF-8"

    def queries(self) -> dict[str, str]:
        return named_queries(FOLDER / "queries.sql")

    def fill(self, site: Site) -> None:
        # The schema makes an account for each 500 events, and its users need one.
        rows = 500 * max(1, round(self.scale * EVENTS_AT_SCALE_1 / 500))
        with site.cluster.connect(site.database, postgres.STOCK) as session:
            session.execute(f"\\set rows {rows}\n\\include '{FOLDER / 'schema.sql'}'")
            session.execute("VACUUM FREEZE")
