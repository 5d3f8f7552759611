"""Following any piece of offload.why's advice keeps the answer, and gets the query offloaded.

Both answers are stock's, so no kernel is built.
"""

import re
from pathlib import Path
from typing import NamedTuple

from harness.plans import is_offloaded
from harness.residency import STOCK
from harness.scenario import Scenario

SOURCES = Path(__file__).parents[2] / "src/pg"
ICU_COLLATIONS = """
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE COLLATION english (provider = icu, locale = 'en');
"""
TABLES = """
    CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 0 AND 100);
    CREATE TYPE pair AS (x int, y int);
    CREATE FUNCTION threshold() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 9; END';
    CREATE TABLE t AS
    SELECT g AS id, nullif(g % 100, 99) AS n, g / 7::float8 AS f, md5(g::text) AS s,
           md5(g::text) COLLATE "C" AS c, md5((g % 9)::text) COLLATE "POSIX" AS posix,
           ARRAY[g % 3] AS tags, (g % 3, 1)::pair AS pair, '^a' AS pattern, 'k' AS key,
           timestamptz '2020-01-01' + g * interval '1 hour' AS at, 'Asia/Tokyo' AS zone,
           'day' AS unit,
           format('{"k": %s, "o": {"k": %s}, "l": ["%s"]}', g % 3, g % 5, g % 2)::jsonb AS j
    FROM generate_series(1, 300) g;
    CREATE TABLE few AS SELECT generate_series(1, 5) AS id;
    CREATE TABLE many AS SELECT generate_series(1, 200000) AS id;
    ANALYZE"""


class Case(NamedTuple):
    advice: str
    query: str
    rewritten: str
    # Statements that bring the advice about, and that follow it.
    before: str = ""
    remedy: str = ""
    # Whether the advice only promises that a part is offloaded.
    is_partial: bool = False


def where(advice: str, condition: str, rewritten: str, is_partial: bool = False) -> Case:
    select = "SELECT id FROM t WHERE"
    return Case(advice, f"{select} {condition}", f"{select} {rewritten}", is_partial=is_partial)


def separate(test: str) -> Case:
    return where(
        "conditions of their own",
        f"CASE WHEN n < 50 THEN {test} ELSE false END",
        f"n < 50 AND {test}",
        is_partial=True,
    )


def each(template: str, count: int, separator: str = ", ") -> str:
    return separator.join(template.format(number) for number in range(count))


SCAN = "SELECT id FROM t WHERE n < 9"
FLOAT_SUM = "SELECT sum(id::float8) FROM t"
WORDS = [each("x{}", 900, "|") + "|^a", each("y{}", 900, "|") + "|^b"]
CASES = [
    separate("tags[1] = 1"),
    separate("(pair).x = 1"),
    separate("ARRAY[n] < ARRAY[40]"),
    separate("xmlelement(name a, n) IS DOCUMENT"),
    separate("hashtext(s) > 0"),
    where(
        "write IN as",
        "n IN (TABLE few) OR id = 7 FOR SHARE",
        "n = ANY (ARRAY(TABLE few)) OR id = 7 FOR SHARE",
    ),
    where("NOT IN as", "n NOT IN (TABLE few) FOR SHARE", "n <> ALL (ARRAY(TABLE few)) FOR SHARE"),
    where("its own type", "f::text = '1'", "f = 1"),
    where("base type", "n::percent > 5", "n::int > 5"),
    where("Compare the columns one", "((n, id) IS DISTINCT FROM NULL) = (n = 5)", "n = 5"),
    where("columns one by one.", "t IS NOT NULL", "n IS NOT NULL AND id IS NOT NULL"),
    where("Wrap the call", "n < threshold()", "n < (SELECT threshold())"),
    where(
        "Write out the elements",
        "s LIKE ANY ((SELECT '{a%,b%}'::text[])::text[])",
        "s LIKE ANY (ARRAY['a%', 'b%'])",
    ),
    where(
        "wrap it in a subquery",
        "n = ANY (array_fill(threshold(), '{2}'))",
        "n = ANY ((SELECT array_fill(threshold(), '{2}'))::int[])",
    ),
    where(
        "Lists of any length",
        f"n = ANY (ARRAY[id, {each('{}', 101)}])",
        f"n = id OR n IN ({each('{}', 101)})",
    ),
    where("long lists of values", each("id <> {}", 101, " AND "), f"id NOT IN ({each('{}', 101)})"),
    where("long lists of values", each("{} = id", 700, " OR "), f"id IN ({each('{}', 700)})"),
    where("long lists of values", each("{} = id", 400, " OR "), f"id IN ({each('{}', 400)})"),
    where(
        "long lists of values",
        f"{each('CASE WHEN id = {} THEN true ELSE', 101, ' ')} false{' END' * 101}",
        f"id IN ({each('{}', 101)})",
    ),
    where("result directly", "to_timestamp(exp(f / 9)) > to_timestamp(50)", "exp(f / 9) > 50"),
    where("or round it", "sin(f)::numeric % 1 < 0.5", "round(sin(f)::numeric, 12) % 1 < 0.5"),
    where("Use only the flags", "regexp_like(s, '^a', 'e')", "regexp_like(s, '^a', 'c')"),
    where("as the pattern", "s ~ pattern", "s ~ '^a'"),
    where("repetition counts", "s ~ 'a.{8}b|c.{8}d'", "s ~ 'a.{8}b' OR s ~ 'c.{8}d'"),
    where(
        "Split it into", f"s ~ '{'|'.join(WORDS)}'", " OR ".join(f"s ~ '{part}'" for part in WORDS)
    ),
    where("unit as a literal", "date_trunc(unit, at) = at", "date_trunc('day', at) = at"),
    where(
        "time zone as a constant",
        "at AT TIME ZONE zone < '2020-01-05'",
        "at AT TIME ZONE 'Asia/Tokyo' < '2020-01-05'",
    ),
    where(
        "Choose one with COLLATE",
        "id < 0 AND c < posix OR id = 1",
        'id < 0 AND c < posix COLLATE "C" OR id = 1',
    ),
    where(
        "To ignore case",
        "s = upper(md5('1')) COLLATE caseless",
        "lower(s) = lower(upper(md5('1')))",
    ),
    where("byte order", "s < 'b' COLLATE english", """s < 'b' COLLATE "C" """),
    where("Use a constant or a parameter.", "j ? key", "j ? 'k'"),
    where("Reach a nested object", """j @> '{"o": {"k": 1}}'""", """j -> 'o' @> '{"k": 1}'"""),
    where("for a string with ?", """j @> '{"l": ["1"]}'""", "j -> 'l' ? '1'"),
    where("the column itself", "coalesce(j, '{}') ->> 'k' = '1'", "j ->> 'k' = '1'"),
    where("Write it into the query", "j ->> (SELECT 'k') = '1'", "j ->> 'k' = '1'"),
    Case(
        "Join on an equality",
        "SELECT count(*) FROM few LEFT JOIN many ON few.id BETWEEN many.id AND many.id",
        "SELECT count(*) FROM few LEFT JOIN many ON few.id = many.id",
    ),
    Case("enabled = on", SCAN, SCAN, "SET pg_offload.enabled = off", "SET pg_offload.enabled = on"),
    Case(
        "to offload it anyway",
        SCAN,
        SCAN,
        "SET pg_offload.device = auto",
        "RESET pg_offload.device",
    ),
    Case(
        "let PUBLIC execute",
        FLOAT_SUM,
        FLOAT_SUM,
        "REVOKE EXECUTE ON FUNCTION offload.sum(float8) FROM PUBLIC",
        "GRANT EXECUTE ON FUNCTION offload.sum(float8) TO PUBLIC",
    ),
]
# It changes no query. device_choice.py follows it.
WITHOUT_DEVICES = "shows each device's problem"


def advice_in_sources() -> set[str]:
    """The whole sentences among the string literals of the code that can decline a query."""
    found = set()
    for folder in ("import", "lower", "planner"):
        for file in (SOURCES / folder).rglob("*.cpp"):
            code = re.sub(r'(?<!\\)"\s*\n\s*"', "", file.read_text(encoding="utf-8"))
            found |= set(re.findall(r'"([A-Z][A-Za-z]+ (?:[^"\\\n]|\\.)*\.)"', code))
    return {sentence.replace('\\"', '"') for sentence in found}


class Advice(Scenario):
    def test_all_advice_has_a_case(self) -> None:
        fragments = [WITHOUT_DEVICES, *(case.advice for case in CASES)]
        sentences = advice_in_sources()
        self.assertGreater(len(sentences), 20)
        self.assertEqual([one for one in sentences if not any(f in one for f in fragments)], [])

    def test_following_it_keeps_the_answer_and_offloads_the_query(self) -> None:
        cluster = self.start_cluster({"max_parallel_workers_per_gather": 0})
        stock = self.enterContext(cluster.connect(settings=STOCK))
        stock.execute(TABLES)
        has_icu = bool(stock.execute("SELECT 1 FROM pg_collation WHERE collname = 'en-x-icu'"))
        if has_icu:
            stock.execute(ICU_COLLATIONS)
        session = self.connect_forced(cluster)

        def obstacles(query: str) -> list[list[str]]:
            return session.execute(
                f"SELECT reason, advice FROM offload.why($query${query}$query$) "
                "WHERE NOT offloaded AND condition IS NOT NULL"
            )

        for case in CASES:
            if not has_icu and re.search("COLLATE (caseless|english)", case.query):
                continue
            with self.subTest(case.advice, query=case.query[:80]):
                session.execute(case.before)
                found = obstacles(case.query)
                session.execute(case.remedy)
                self.assertTrue(any(case.advice in advice for _, advice in found), found)
                self.assertEqual(len(left := obstacles(case.rewritten)), case.is_partial, left)
                self.assertTrue(is_offloaded(session, case.rewritten))
                answer = stock.execute(case.query)
                self.assertNotEqual(answer, [])
                self.assertCountEqual(stock.execute(case.rewritten), answer)
