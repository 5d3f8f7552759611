"""The table `edges`, from which every case takes its rows."""

import contextlib
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fuzz import strings
from fuzz.values import VALUES, Values, decimals, json_object, json_scalar, one_of, quote
from harness.session import NULL, Session, SqlError

# Enough for a column of random words to outgrow a dictionary.
ROWS = 4000

COLLATIONS = {
    "english": "locale = 'en_US.UTF-8'",
    "icu_english": "provider = icu, locale = 'en-US'",
    "icu_turkish": "provider = icu, locale = 'tr'",
    "bytewise": "locale = 'C'",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    declared: str
    values: Values
    has_nulls: bool = True


def _cut(values: Values, length: int) -> Values:
    edges = [edge[:length] for edge in values.edges]
    return Values(edges, lambda random: values.ordinary(random)[:length])


def _sometimes_toasted(random: Random) -> str:
    return strings.toasted(random) if random.random() < 0.01 else strings.word(random)


def _flat_document(random: Random) -> str:
    document = json_object(random, json_scalar, 5)
    if random.random() < 0.01:
        return f'{document[:-1]}, "long": {json.dumps(strings.toasted(random))}}}'
    return document


_FEW_WORDS = one_of([*strings.EDGES, *(strings.word(Random(seed)) for seed in range(60))])

# How a column is stored on the device depends on its range, its nulls and how often it repeats.
COLUMNS = [
    *(Column(f"{type}_{n}", type, type, values) for type, values in VALUES.items() for n in (1, 2)),
    Column("tiny", "int4", "int4", one_of([str(n) for n in range(-3, 9)]), has_nulls=False),
    Column("amount", "int4", "quantity", one_of([str(n) for n in range(0, 60000, 77)])),
    Column("serial", "int8", "int8", one_of([str(2**40 + n) for n in range(200)]), has_nulls=False),
    Column("ratio", "float8", "float8", one_of([str(n / 500) for n in range(-500, 501)])),
    *(
        Column(f"numeric_{p}_{s}", "numeric", f"numeric({p},{s})", decimals(p, s))
        for p, s in [(4, 0), (12, 2), (18, 4), (9, 9), (18, 10), (30, 2), (38, 12)]
    ),
    Column("repetitive", "text", "text", _FEW_WORDS),
    Column("label", "text", "varchar(20)", _cut(_FEW_WORDS, 20), has_nulls=False),
    Column("toasted", "text", "text", Values(strings.EDGES, _sometimes_toasted)),
    Column("code", "bpchar", "char(6)", _cut(_FEW_WORDS, 6)),
    Column("document", "jsonb", "jsonb", Values(VALUES["jsonb"].edges, _flat_document)),
]


def generate_rows(seed: int) -> str:
    """In the text format of COPY."""
    random = Random(f"rows {seed}")
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\t": r"\t"})

    def field(column: Column, edge_share: float) -> str:
        if column.has_nulls and random.random() < 0.05:
            return NULL
        return column.values.draw(random, edge_share).translate(escapes)

    # Some rows are nearly all edges, so that edges meet, and some have few, so that deep
    # expressions have a value.
    shares = random.choices([0.03, 0.25, 0.9], [2, 2, 1], k=ROWS)
    return "".join(
        "\t".join([str(row), *(field(column, share) for column in COLUMNS)]) + "\n"
        for row, share in enumerate(shares, 1)
    )


def create(session: Session, rows: str) -> list[str]:
    """Returns those of COLLATIONS that this server has."""
    session.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
    columns = ", ".join(f"{column.name} {column.declared}" for column in COLUMNS)
    session.execute(f"CREATE TABLE edges (id int, {columns})")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(rows)
        file.flush()
        session.execute(rf"\copy edges FROM {quote(file.name)}")
    available = []
    for name, definition in COLLATIONS.items():
        with contextlib.suppress(SqlError):
            session.execute(f"CREATE COLLATION {name} ({definition})")
            available.append(name)
    return available
