"""Draws windows, grouping sets and ordered aggregates over one relation, whose alias is `w`."""

from random import Random

from fuzz.plans.syntax import COLUMNS, Node, fill, row

DIRECTIONS = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
_OFFSETS = ["0", "1", "#", "9 * #"]
_EXCLUSIONS = ["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"]
_TOTALS = ["count(*)", "count(k)", "sum(a)", "min(b)", "max(id)", "sum(b) FILTER (WHERE a > #)"]
_OF_PEERS = ["rank()", "dense_rank()", "99 * percent_rank()", "99 * cume_dist()"]
_OF_POSITIONS = ["row_number()", "ntile(#)", "lag(a, b % 3, id)", "lead(b, #, -1)"]
_PICKS = ["first_value({})", "last_value({})", "nth_value({}, #)", "lag({})", "lead({}, 2)"]
_SETS = ["ROLLUP (a, k)", "CUBE (k, a)", "GROUPING SETS ((a), (k), (), (a))", "a, ROLLUP (k)"]
_ORDERED = [
    "percentile_disc(0.#) WITHIN GROUP (ORDER BY b DESC)",
    "(8 * percentile_cont(0.#) WITHIN GROUP (ORDER BY id) FILTER (WHERE b > 1))::int",
    "(percentile_disc('{0,0.5,1}'::float8[]) WITHIN GROUP (ORDER BY id))[1 + # % 3]",
    "mode() WITHIN GROUP (ORDER BY b)",
    "(array_agg(b ORDER BY k DESC, v, b))[#]",
    "hashtext(array_agg(b ORDER BY id, b)::text) % 99",
    "length(string_agg(DISTINCT b::text, ',') FILTER (WHERE id > 9))",
]


def _order(random: Random, columns: list[str]) -> str:
    return "ORDER BY " + ", ".join(name + random.choice(DIRECTIONS) for name in columns)


def _frame(random: Random, unit: str) -> str:
    bounds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING"]
    first = random.randrange(len(bounds))
    last = random.choice([*bounds[max(1, first) :], "UNBOUNDED FOLLOWING"])
    start, end = (bound.format(random.choice(_OFFSETS)) for bound in (bounds[first], last))
    return f"{unit} BETWEEN {start} AND {end}{random.choice(_EXCLUSIONS)}"


def _over(random: Random, is_total: bool) -> str:
    """Under a total order, only rows that look the same are peers."""
    partition = random.choice(["", "PARTITION BY a ", "PARTITION BY k ", "PARTITION BY v, b % 2 "])
    if is_total:
        order = _order(random, random.sample(COLUMNS, len(COLUMNS)))
        return f"OVER ({partition}{order} {_frame(random, 'ROWS')})"
    if random.random() < 0.4:
        order = _order(random, [random.choice(["id", "a", "b"])])
        return f"OVER ({partition}{order} {_frame(random, 'RANGE')})"
    order = _order(random, random.sample(COLUMNS, random.randint(1, 2)))
    return f"OVER ({partition}{random.choice(['', order, f'{order} ' + _frame(random, 'GROUPS')])})"


def window(random: Random, source: Node) -> Node:
    # Two windows could number equal rows differently, so only one tells them apart.
    total, loose = _over(random, is_total=True), _over(random, is_total=False)
    values = [
        "id",
        f"({random.choice(_TOTALS + _OF_PEERS)} {loose})::int % 999",
        f"({random.choice(_TOTALS + _OF_POSITIONS)} {total})::int % 999",
        *(random.choice([name, f"{random.choice(_PICKS).format(name)} {total}"]) for name in "kv"),
    ]
    return fill("relation", "(SELECT {} FROM {} w)", row(values), source)


def grouping_sets(random: Random, source: Node) -> Node:
    count = random.choice([*_TOTALS, "count(DISTINCT b)", "avg(b)"])
    values = [
        "grouping(a, k)",
        "a",
        f"({count} % 999)::int",
        "k",
        random.choice(["min(v)", "max(v)"]),
    ]
    template = f"(SELECT {{}} FROM {{}} w GROUP BY {random.choice(_SETS)})"
    return fill("relation", template, row(values), source)


def ordered_aggregates(random: Random, source: Node) -> Node:
    first, second = random.sample(_ORDERED, 2)
    values = [first, "a % 5", second, "k", "max(v)"]
    return fill("relation", "(SELECT {} FROM {} w GROUP BY a % 5, k)", row(values), source)
