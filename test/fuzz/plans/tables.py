"""The tables of a plan's case, and the sets of rows that they are filled with in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from fuzz import strings
from fuzz.plans.syntax import COLUMNS
from fuzz.values import VALUES, Values, decimals, one_of, quote

# The last is small enough to be joined without an equality.
TABLES = ("t1", "t2", "t3", "parted", "small")

Rows = Sequence[str]


@dataclass(frozen=True)
class KeyType:
    # Types that can be compared with each other. A value of the first is one of all.
    declared: Sequence[str]
    values: Values
    # Gives equal values the same text, since a group may show any of them.
    canonical: str = "{}"
    has_extremes: bool = True


_LONG_TEXTS = [*("long " * 60 + end for end in "abc"), "é" * 40, "x" * 3000]
_TEXTS = Values([*strings.EDGES, *3 * _LONG_TEXTS], strings.word)
_WORDS = Values(["", " ", "a", "a ", "é"], strings.short_word)
_EQUAL_NUMERICS = ["NaN", "0", "0.00", "1", "1.0", "1.00", "1e19", "1e40", "Infinity"]
_NUMERICS = Values([*6 * _EQUAL_NUMERICS, *VALUES["numeric"].edges], decimals(6, 2).ordinary)
_BIGINTS = [str(-(2**63) + step) for step in range(3)] + [str(2**63 - 1), str(2**62), "0"]
_ODD_FLOATS = ["NaN", "0", "-0", "Infinity", "-Infinity"]

KEY_TYPES = [
    KeyType(["int2", "int4", "int8"], VALUES["int2"]),
    KeyType(["int4", "int8", "numeric"], VALUES["int4"]),
    *2 * [KeyType(["int8"], Values(_BIGINTS, VALUES["int8"].ordinary))],
    *2 * [KeyType(["numeric"], _NUMERICS, "trim_scale({})")],
    KeyType(["numeric(12,2)", "numeric(18,4)"], decimals(12, 2), "trim_scale({})"),
    KeyType(["numeric(38,12)"], decimals(38, 12)),
    KeyType(["float4", "float8"], Values(_ODD_FLOATS, VALUES["int2"].ordinary), "{} + 0"),
    KeyType(["float8"], Values(_ODD_FLOATS, VALUES["float8"].ordinary), "{} + 0"),
    *3 * [KeyType(["text", "varchar"], _TEXTS)],
    KeyType(["char(6)", "char(9)", "bpchar"], _WORDS, "{}::text"),
    KeyType(["date"], VALUES["date"]),
    KeyType(
        ["date", "timestamp", "timestamptz"],
        Values(["infinity", "-infinity"], VALUES["date"].ordinary),
    ),
    KeyType(["timestamp", "timestamptz"], VALUES["timestamp"]),
    KeyType(["time"], VALUES["time"]),
    KeyType(["interval"], VALUES["interval"], "interval_hash({})"),
    KeyType(["mood"], VALUES["mood"]),
    KeyType(["bool"], VALUES["bool"], has_extremes=False),
    KeyType(["uuid"], VALUES["uuid"], has_extremes=False),
    KeyType(["jsonb"], VALUES["jsonb"], "jsonb_hash({})", has_extremes=False),
]

# Sums of these floats are exact, and so the same in any order.
_QUARTERS = one_of([str(n / 4) for n in range(-20, 40)]).ordinary
NUMBER_TYPES = {
    "int8": Values(_BIGINTS, VALUES["int2"].ordinary),
    "numeric": Values([*_EQUAL_NUMERICS, "-Infinity", "1e-20", "9" * 18], _QUARTERS),
    "numeric(12,2)": Values(decimals(12, 2).edges, _QUARTERS),
    "numeric(18,4)": Values(decimals(18, 4).edges, _QUARTERS),
    "float8": Values(_ODD_FLOATS, _QUARTERS),
}

_INDEXES = ["(a)", "(k)", "(a, b)", "(b DESC, k)", "(a) INCLUDE (v)", "(b) WHERE a > 2"]
_PARTITIONINGS = [
    ("RANGE (a)", ["FOR VALUES FROM (MINVALUE) TO (3)", "FOR VALUES FROM (3) TO (9)", "DEFAULT"]),
    ("LIST (b)", ["FOR VALUES IN (0, 1, NULL)", "FOR VALUES IN (2, 5)", "DEFAULT"]),
    ("HASH (id)", [f"FOR VALUES WITH (MODULUS 2, REMAINDER {n})" for n in range(2)]),
]


@dataclass(frozen=True)
class Table:
    name: str
    size: int
    definition: Sequence[str]


def draw_tables(random: Random, key: KeyType, number: str) -> list[Table]:
    is_mixed = random.random() < 0.4
    scale = random.choice([1, 1, 1, 1, 12])
    tables = []
    for name in TABLES:
        types = ["int4 NOT NULL", "int4", "int8", random.choice(key.declared), number]
        if not is_mixed:
            types[3] = key.declared[0]
        columns = [f"{column} {type}" for column, type in zip(COLUMNS, types, strict=True)]
        if name == "parted":
            definition = _partitioned(random, name, columns)
        else:
            definition = [f"CREATE TABLE {name} ({', '.join(columns)}, PRIMARY KEY (id))"]
        indexes = random.sample(_INDEXES, random.choice([0, 1, 3]))
        definition += [f"CREATE INDEX ON {name} {index}" for index in indexes]
        size = (
            random.choice([0, 1, 3, 5, 5, 6, 6, 7]) if name == "small" else random.randint(15, 70)
        )
        tables.append(Table(name, size if name == "small" else size * scale, definition))
    return tables


def _partitioned(random: Random, name: str, columns: Sequence[str]) -> list[str]:
    method, bounds = random.choice(_PARTITIONINGS)
    definition = [f"CREATE TABLE {name} ({', '.join(columns)}) PARTITION BY {method}"]
    for index, bound in enumerate(bounds):
        # A partition may have its columns in another order than its parent.
        own = random.sample(columns, len(columns)) if random.random() < 0.2 else columns
        definition += [
            f"CREATE TABLE {name}_{index} ({', '.join(own)})",
            f"ALTER TABLE {name} ATTACH PARTITION {name}_{index} {bound}",
        ]
    return definition


def draw_rows(
    random: Random, tables: Sequence[Table], key: KeyType, number: str, shares: tuple[float, float]
) -> dict[str, Rows]:
    """Rows for VALUES. `shares` are those of odd values and of nulls."""
    odd_share, null_share = shares
    # About as many values as rows, so that joins neither die out nor explode.
    spread = max(table.size for table in tables) * 2 // 3
    keys = [key.values.draw(random, odd_share) for _ in range(spread)]

    def integer() -> str:
        return str(random.randrange(random.choice([8, spread, spread])))

    def draw_row(id: int, nulls: float) -> str:
        value = NUMBER_TYPES[number].draw(random, odd_share / 3)
        values = [integer(), integer(), quote(random.choice(keys)), quote(value)]
        return ", ".join([str(id), *("NULL" if random.random() < nulls else v for v in values)])

    # One null decides NOT IN, so some tables have none.
    nulls = {table.name: random.choice([0, null_share, null_share]) for table in tables}
    return {t.name: [draw_row(id, nulls[t.name]) for id in range(t.size)] for t in tables}
