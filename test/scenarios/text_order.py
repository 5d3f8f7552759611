"""Ordering texts by the rules of a language, with PostgreSQL's comparisons as the oracle."""

from random import Random

from harness.residency import STOCK
from harness.scenario import Scenario
from harness.session import Session, SqlError

# Letters that are ignored, expand, contract with their neighbours, or differ only at later levels.
LETTERS = "aAbcChHelLsSz019 -_.'\x01\u00ad\u0301\u0306ßæÆåäéÉ·ŀйиИёяΣςﬁ日本เกカかー한😀"
COLLATIONS = [
    "locale = 'en_US.UTF-8'",
    "provider = icu, locale = 'en-US'",
    "provider = icu, locale = 'cs'",
    "provider = icu, locale = 'da-u-kn-ka-shifted'",
    "provider = icu, locale = 'und-u-ks-level1', deterministic = false",
]
ROWS = 30_000
WEIGHTS = 'split_part(offload.sort_key(word) COLLATE "C", chr(1), 1)'
ORDERED = [
    "SELECT word FROM words ORDER BY word, id LIMIT 300",
    "SELECT id FROM words ORDER BY word DESC NULLS LAST, id LIMIT 50 OFFSET 5000",
    "SELECT id FROM words ORDER BY word::char(20), id LIMIT 50",
    "SELECT min(id), count(*) FROM words GROUP BY word ORDER BY word DESC LIMIT 40",
    "SELECT a.id FROM words a JOIN words b ON a.id = b.id + 1 ORDER BY b.word, a.id LIMIT 40",
]


class TextOrder(Scenario):
    def load(self, session: Session, options: str) -> None:
        random = Random(options)
        words = ("".join(random.choices(LETTERS, k=random.randint(0, 6))) for _ in range(ROWS))
        try:
            session.execute(f"CREATE COLLATION rules ({options})")
        except SqlError as error:
            self.skipTest(error.message.text)
        session.execute(
            f"""CREATE TABLE words AS SELECT id, nullif(word, 'a') COLLATE rules AS word
                FROM string_to_table($${"|".join(words)}$$, '|') WITH ORDINALITY listed (word, id);
                VACUUM FREEZE ANALYZE words"""
        )

    def test_sort_keys_agree_with_postgresql(self) -> None:
        cluster = self.start_cluster()
        forced = self.connect_forced(cluster)
        stock = self.enterContext(cluster.connect(settings=STOCK))
        for options in COLLATIONS:
            with self.subTest(options):
                stock.execute("DROP TABLE IF EXISTS words; DROP COLLATION IF EXISTS rules")
                self.load(stock, options)
                falls = (
                    f"SELECT {WEIGHTS} < lag({WEIGHTS}) OVER (ORDER BY word) AS falls FROM words"
                )
                self.assertEqual(stock.value(f"SELECT bool_or(falls) FROM ({falls}) pairs"), "f")
                self.assertGreater(
                    int(stock.value(f"SELECT count(DISTINCT {WEIGHTS}) FROM words")), ROWS // 3
                )
                # Which of two equal texts wins is not defined there.
                if "deterministic" in options:
                    continue
                for query in ORDERED:
                    self.assert_runs_on_device(forced, query, "OffloadTopN")
                    self.assertEqual(forced.execute(query), stock.execute(query), query)
                extremes = "SELECT id % 997, min(word), max(word) FROM words GROUP BY 1 ORDER BY 1"
                self.assertIn(
                    "sort_key", self.assert_runs_on_device(forced, extremes, "OffloadAgg")
                )
                self.assertEqual(forced.execute(extremes), stock.execute(extremes))

    def test_no_sort_keys_where_they_contradict_comparisons(self) -> None:
        cluster = self.start_cluster()
        stock = self.enterContext(cluster.connect(settings=STOCK))
        self.load(stock, "provider = icu, locale = 'en-u-kr-latn-digit'")
        stock.execute("DELETE FROM words WHERE word COLLATE \"C\" !~ '^[a-z0-9]+$'")
        forced = self.connect_forced(cluster)
        query = "SELECT min(word), max(word) FROM words"
        self.assert_runs_on_device(forced, query, "OffloadAgg")
        self.assertEqual(forced.execute(query), stock.execute(query))
