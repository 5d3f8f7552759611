"""A suite derived from TPC-DS."""

import math

from benchmark.datasets import bulk_load, tpc
from benchmark.datasets.dataset import Dataset, Site

PARTS_AT_SCALE_1 = 50


class TpcDs(Dataset):
    name = "tpcds"
    title = "derived from TPC-DS"
    bytes_at_scale_1 = 3_000_000_000

    def queries(self) -> dict[str, str]:
        return tpc.texts(self.name).queries

    def fill(self, site: Site) -> None:
        texts = tpc.texts(self.name)
        site.cluster.execute("\n".join(texts.tables.values()), site.database)
        if self.scale < 1:
            # tpcgen-cli is faster, but makes 2.6 M rows however small the scale is.
            tpc.run_extension(self.name, "data", str(site.csv_folder), str(self.scale))
        else:
            parts = math.ceil(self.scale * PARTS_AT_SCALE_1)
            tpc.generate(site, self.name, self.scale, list(texts.tables), parts)
        bulk_load.load(site, texts.tables, bulk_load.primary_keys(texts.keys))
