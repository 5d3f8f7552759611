"""The comparison of answers accepts what stock could give, and nothing else."""

from harness.answers import Reference
from harness.scenario import Scenario
from harness.session import NULL

TABLE = """
    CREATE TABLE t (name text, score int, weight float8);
    INSERT INTO t VALUES ('a', 3, 0.1), ('b', 2, 0.2), ('c''s', 2, 0.3), ('d', 2, 0.4),
                         (NULL, 2, 0.5), ('f', 1, 0.6)"""


class Answers(Scenario):
    def setUp(self) -> None:
        cluster = self.start_cluster({"pg_offload.enabled": "off"}, create_extension=False)
        self.stock = self.enterContext(cluster.connect())
        self.stock.execute(TABLE)

    def check(self, query: str, right: list[str], wrong: list[str], exact: bool = True) -> None:
        """An answer has spaces between rows, and commas between values."""
        stock = self.stock
        reference = Reference(query, stock.describe(query), stock.execute(query), stock.execute)
        for answer in right + wrong:
            difference = reference.difference([row.split(",") for row in answer.split()], exact)
            self.assertEqual(not difference, answer in right, f"{query}: {answer} {difference}")

    def test_ties(self) -> None:
        self.check(
            "SELECT name, score FROM t ORDER BY score DESC LIMIT 3",
            right=["a,3 b,2 c's,2", "a,3 d,2 c's,2", f"a,3 {NULL},2 b,2"],
            wrong=["b,2 a,3 d,2", "a,3 d,2 d,2", "a,3 d,2 f,2", "a,3 d,2 f,1", "a,3 b,2"],
        )
        self.check(
            "SELECT name FROM t ORDER BY coalesce(-score, 0) NULLS LAST OFFSET 4 LIMIT 2",
            right=["b f", "d f"],
            wrong=["a f", "f b", "b d"],
        )
        self.check(
            'SELECT name, max(score) AS "Best" FROM (SELECT * FROM t ORDER BY name LIMIT 4) t '
            'GROUP BY 1 ORDER BY "Best" FETCH FIRST 1 ROWS ONLY',
            right=["b,2", "d,2"],
            wrong=["a,3", f"{NULL},2"],
        )

    def test_unspecified_order(self) -> None:
        self.check("SELECT DISTINCT score FROM t", right=["1 2 3", "3 1 2"], wrong=["1 2 2"])
        self.check("SELECT score FROM t LIMIT 2", right=["1 3", "2 2"], wrong=["1 1", "1 4"])
        self.check("SELECT DISTINCT score FROM t ORDER BY 1", right=["1 2 3"], wrong=["1 3 2"])

    def test_digits(self) -> None:
        self.check("SELECT sum(weight) FROM t", right=["2.1000000000001"], wrong=["2.1001", NULL])
        self.check("SELECT min(weight) FROM t", right=["0.1"], wrong=["0.1000000000001"])
        self.check("SELECT 2 / 3.0", right=["0.66666666666666666667"], wrong=["0.666667"])
        self.check("SELECT 2 / 3.0", right=["0.666667"], wrong=["0.6667"], exact=False)
        self.check("SELECT 435090932899640449", [], wrong=["435090932899640448"], exact=False)
