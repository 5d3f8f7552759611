"""Kernels under Oclgrind, a simulated device that reports data races and invalid accesses."""

import re
import tempfile
from pathlib import Path

from harness.cluster import TIER
from harness.faults import OCLGRIND
from harness.scenario import Scenario

OPERATORS = Path(__file__).parents[2] / "kernels/operators"

# Oclgrind cannot run the aliasing hints that LLVM leaves where it inlines a function.
BUILD_OPTIONS = "-Dalways_inline=noinline -fno-inline"

# One row a page makes two segments, and so two work-groups, of few rows.
TABLES = """
    CREATE TABLE sales WITH (fillfactor = 10) AS
    SELECT g AS id, nullif(g % 5, 4) AS shop, (g * 37 % 1000 * 0.01)::numeric(9,2) AS price,
           g % 16 / 4::float8 AS weight, ('{apple,pear,plum,NULL}'::text[])[1 + g % 4] AS fruit,
           CASE WHEN g % 100 = 0 THEN 1e50 + g ELSE g END AS mostly_small,
           repeat('-', 500) AS padding
    FROM generate_series(1, 1400) g;
    ANALYZE sales"""

# What EXPLAIN ANALYZE must show, and a query whose rows have one order.
QUERIES = [
    ("OffloadScan", "SELECT id FROM sales WHERE fruit LIKE '%p%l%' AND id % 3 > 0"),
    ("OffloadAgg", "SELECT count(*), sum(price), max(id), sum(weight) FROM sales"),
    ("OffloadAgg", "SELECT fruit, sum(id), max(id), sum(weight) FROM sales GROUP BY 1 ORDER BY 1"),
    ("OffloadAgg", "SELECT id / 2, count(*), min(price) FROM sales GROUP BY 1 ORDER BY 1"),
    (
        "OffloadAgg",
        "SELECT left(padding, 60 + id % 9), max(left(padding, id % 70)), count(*) FROM sales "
        "GROUP BY 1 ORDER BY 1",
    ),
    (
        "OffloadAgg",
        "SELECT id, sum(weight), sum(weight * 2), sum(weight * 3), sum(weight * 4) FROM sales "
        "GROUP BY 1 ORDER BY 1",
    ),
    ("OffloadTopN", "SELECT id FROM sales ORDER BY price DESC, id LIMIT 5"),
    ("OffloadTopN", "SELECT id / 2, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"),
    (
        "OffloadJoin",
        "SELECT a.id, b.fruit FROM sales a JOIN sales b ON b.id / 2 = a.id ORDER BY 1, 2",
    ),
    (
        "OffloadJoin",
        "SELECT count(*), sum(b.id) FROM sales a JOIN sales b USING (fruit, shop) WHERE b.id < 30",
    ),
    # Keys this far apart are hashed, and have a filter in front of their index.
    (
        "Table Index: hash",
        "SELECT count(*) FROM sales a JOIN sales b ON b.id * 4000 = a.id * 2000 WHERE b.id < 99",
    ),
    # Groups are the source of one step, and its rows the build side of another.
    (
        "OffloadJoin",
        "SELECT n, count(*) FROM sales JOIN (SELECT id / 3 AS id, count(shop) AS n FROM sales "
        "GROUP BY 1 HAVING max(price) > 2) thirds USING (id) GROUP BY 1 ORDER BY 1",
    ),
    (
        "OffloadSort",
        "SELECT a.id FROM sales a, sales b WHERE a.id <= 70 AND b.id <= 70 ORDER BY b.shop, a.id",
    ),
    (
        "OffloadWindow",
        "SELECT id, lag(fruit) OVER w, rank() OVER w, sum(price) OVER w FROM sales WHERE id < 300 "
        "WINDOW w AS (PARTITION BY fruit ORDER BY id RANGE 90 PRECEDING) ORDER BY 1",
    ),
    # The backend looks up the matches of unsure rows, and gathers them with their texts.
    (
        "Rows Rechecked: 14",
        "SELECT a.id, b.fruit FROM sales a JOIN sales b ON b.id = a.id % 9 "
        "WHERE b.id < 9 AND a.mostly_small * 2 > a.id + 1300 ORDER BY 1",
    ),
]


class Oclgrind(Scenario):
    simulated_tier = "fused"

    def start_simulator(self, shape: str, options: str = "") -> None:
        self.assertTrue(Path(OCLGRIND).exists(), "the package oclgrind is not installed")
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "oclgrind.icd").write_text(f"{OCLGRIND}\n")
        self.report = folder / "report"
        self.report.touch()
        # Under root, the server runs as another user.
        folder.chmod(0o755)
        self.report.chmod(0o666)
        self.cluster = self.start_cluster(
            # Each launch takes time for every byte of every buffer, and the cache's are large.
            {
                "pg_offload.cache": "off",
                "max_parallel_workers_per_gather": 0,
                TIER: self.simulated_tier,
            },
            environment={
                "OCL_ICD_VENDORS": str(folder),
                "OCL_ICD_FILENAMES": "",
                "OCLGRIND_BUILD_OPTIONS": f"{BUILD_OPTIONS} {options}".strip(),
                "OCLGRIND_CHECK_API": "1",
                "OCLGRIND_COMPUTE_UNITS": "2",
                "OCLGRIND_DATA_RACES": "1",
                "OCLGRIND_GLOBAL_MEM_SIZE": str(1 << 30),
                "OCLGRIND_INST_COUNTS": "1",
                "OCLGRIND_LOG": str(self.report),
            },
        )
        self.cluster.execute(TABLES)
        forced = {"pg_offload.device": "all", "pg_offload.kernel_shape": shape}
        self.simulated = self.enterContext(self.cluster.connect(settings=forced))
        names = self.simulated.execute("SELECT name FROM offload.devices")
        self.assertEqual(names, [["Oclgrind Simulator"]])

    def diagnostics(self) -> list[str]:
        """One for each place in the kernels. Those about the OpenCL API go to the server's log."""
        found = re.findall(r"(?i)^oclgrind.*(?:\n.+)*", self.cluster.log.read_text(), re.MULTILINE)
        by_place: dict[frozenset[str], str] = {}
        for report in re.findall(r"^\S.*(?:\n\t.*)*", self.report.read_text(), re.MULTILINE):
            by_place.setdefault(frozenset(re.findall(r"At line .*", report)), report)
        return [*found, *by_place.values()]

    def check_shape(self, shape: str) -> None:
        self.start_simulator(shape)
        stock = self.enterContext(self.cluster.connect(settings={"pg_offload.enabled": "off"}))
        for shown, query in QUERIES:
            with self.subTest(query):
                self.assertEqual(self.simulated.execute(query), stock.execute(query))
                self.assert_runs_on_device(self.simulated, query, shown)
        if diagnostics := self.diagnostics():
            self.fail("\n\n".join(diagnostics))

        library = "".join(path.read_text() for path in OPERATORS.glob("library_*.cl"))
        kernels = set(re.findall(r"^kernel void (\w+)", library, re.MULTILINE))
        launched = re.findall(r"executed for kernel '(\w+)'", self.cluster.log.read_text())
        self.assertIn("gather_rows", kernels)
        if shape == "cpu":
            kernels -= {"clear_tables", "fold_replicas", "list_groups"}
        self.assertEqual(kernels.difference(launched), set(), "no query needs these")

    def test_gpu_shape(self) -> None:
        self.check_shape("gpu")

    def test_cpu_shape(self) -> None:
        self.check_shape("cpu")

    def test_a_missing_barrier_is_reported(self) -> None:
        self.start_simulator("gpu", "-Dbarrier=mem_fence")
        self.simulated.execute("SELECT id FROM sales WHERE id % 3 > 0")
        self.assertIn("data race at local memory", "".join(self.diagnostics()))
