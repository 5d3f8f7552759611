"""ClickBench's queries, over a synthetic stand-in for its table."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmark import postgres
from benchmark.datasets import bulk_load
from benchmark.datasets.dataset import Dataset, Site
from benchmark.engines import duckdb
from harness.session import Column

STAND_IN = Path(__file__).with_name("hits-stand-in.sql")
ROWS_AT_SCALE_1 = 1_000_000
ROWS_IN_A_FILE = 20_000


class ClickBench(Dataset):
    name = "clickbench"
    title = "ClickBench's queries on a stand-in for its data"
    bytes_at_scale_1 = 800_000_000

    def __init__(self, scale: float, locale: str | None, checkout: Path) -> None:
        super().__init__(scale, locale)
        self._folder = checkout / "postgresql"

    def queries(self) -> dict[str, str]:
        """They are numbered from 0, as in ClickBench's results."""
        lines = (self._folder / "queries.sql").read_text(encoding="utf-8").strip().splitlines()
        return {str(number): line.strip().rstrip(";") for number, line in enumerate(lines)}

    def fill(self, site: Site) -> None:
        with site.cluster.connect(site.database, postgres.STOCK) as session:
            session.execute((self._folder / "create.sql").read_text(encoding="utf-8"))
            columns = session.describe("TABLE hits")
        self._generate(site, columns)
        bulk_load.load(site, ["hits"], [])

    def _generate(self, site: Site, columns: list[Column]) -> None:
        rows = round(self.scale * ROWS_AT_SCALE_1)
        folder = site.csv_folder / "hits"
        folder.mkdir()
        with duckdb.connect(site.cores) as connection, ThreadPoolExecutor(site.cores) as pool:
            connection.execute(f"SET VARIABLE rows = {rows}")
            connection.execute(STAND_IN.read_text(encoding="utf-8")).complete()
            made = {name.lower() for name in connection.table("made").columns}
            values = ", ".join(c.name if c.name in made else _filler(c) for c in columns)

            def write(start: int) -> None:
                part = f"made WHERE rowid >= {start} AND rowid < {start + ROWS_IN_A_FILE}"
                with connection.cursor() as cursor:
                    copy = f"COPY (SELECT {values} FROM {part}) TO '{folder}/{start}.csv' (HEADER)"
                    cursor.execute(copy).complete()

            list(pool.map(write, range(0, rows, ROWS_IN_A_FILE)))


def _filler(column: Column) -> str:
    """The stand-in has only the columns that a query names. The others hold one value."""
    if column.type.startswith(("timestamp", "date")):
        return f"EventDate AS {column.name}"
    is_text = column.type.startswith(("text", "character"))
    return f"'' AS {column.name}" if is_text else f"0 AS {column.name}"
