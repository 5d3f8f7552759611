"""A suite derived from TPC-H."""

import math
import re

from benchmark.datasets import bulk_load, tpc
from benchmark.datasets.bulk_load import Index
from benchmark.datasets.dataset import Dataset, Site

PRIMARY_KEYS = {
    "lineitem": "l_orderkey, l_linenumber",
    "orders": "o_orderkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "part": "p_partkey",
    "customer": "c_custkey",
    "supplier": "s_suppkey",
    "nation": "n_nationkey",
    "region": "r_regionkey",
}
INDEXES = [
    Index("lineitem", "l_partkey, l_suppkey"),
    Index("orders", "o_custkey"),
    Index("partsupp", "ps_suppkey"),
]
# A part of lineitem then takes 8 MB.
PARTS_AT_SCALE_1 = 100


class TpcH(Dataset):
    name = "tpch"
    title = "derived from TPC-H"
    bytes_at_scale_1 = 1_900_000_000

    def queries(self) -> dict[str, str]:
        queries = tpc.texts(self.name).queries
        if self.scale > 1:
            # Query 11's fraction shrinks with the scale. The extension's is that of scale 1.
            queries["11"] = re.sub(r"0\.00010*\b", f"{0.0001 / self.scale:.10f}", queries["11"])
        return queries

    def fill(self, site: Site) -> None:
        tables = tpc.texts(self.name).tables
        site.cluster.execute("\n".join(tables.values()), site.database)
        parts = math.ceil(self.scale * PARTS_AT_SCALE_1)
        tpc.generate(site, self.name, self.scale, list(tables), parts)
        bulk_load.load(site, tables, bulk_load.primary_keys(PRIMARY_KEYS) + INDEXES)
