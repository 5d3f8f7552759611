"""Cases that take the first rows or groups in the order of several expressions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.expressions import Expression, draw_expression, simpler_lists
from fuzz.oracle import TABLE, Oracle
from fuzz.survey import guards, survey_in_zone
from fuzz.values import ZONES

KEYS = 4

_ORDERS = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"]
_INEXACT = [("sin(", ")"), ("atan(", ")"), ("ln(abs(", ") + 1)"), ("pow(", " - 0.5, 2)")]
# Not sums of floats, whose last digits would decide the order.
_AGGREGATES = {
    **{type: ["sum", "avg", "min", "max"] for type in ("int2", "int4", "int8", "numeric")},
    **{type: ["min", "max"] for type in ("float4", "float8", "date", "timestamp", "timestamptz")},
    "bool": ["bool_and", "bool_or"],
}


@dataclass(frozen=True)
class Ranking:
    expressions: Sequence[Expression]
    is_grouped: bool
    # How many groups to make of the ids. Without it, the first expression is the groups' key.
    groups: int | None
    # Decides directions, aggregates and limits, which so survive shrinking.
    seed: int
    zone: str

    def check(self, oracle: Oracle) -> None:
        expressions, findings = survey_in_zone(oracle, self.zone, self.expressions)
        if not expressions:
            return
        grouping, keys = self._grouping_and_keys(expressions)
        row = "min(id)" if grouping else "id"

        def query(condition: str, limit: str, tie_break: Sequence[str] = ()) -> str:
            order = ", ".join([*keys, *tie_break])
            source = f"{TABLE} r WHERE {condition} {grouping}"
            return f"SELECT {row} AS id FROM {source} ORDER BY {order} {limit}"

        safe, *raising = guards(findings)
        # The device must be able to order the first key.
        for expression in expressions:
            if oracle.is_offloaded(query(safe, "LIMIT 5", [row]), "OffloadTopN"):
                oracle.tally.offloaded.add(expression.sql())
                break
            oracle.tally.declined.add(expression.sql())
            del keys[0]
        else:
            return

        random = Random(self.seed)
        for count in (1, random.randint(2, 20), random.randint(21, 900)):
            offset = random.choice([0, 1, 7, 250])
            oracle.compare(query(safe, f"LIMIT {count} OFFSET {offset}", [row]))
            # Ties leave the set of rows determined, and with an offset only their number.
            ties = f"FETCH FIRST {count} ROWS WITH TIES"
            oracle.compare(f"SELECT id FROM ({query(safe, ties)}) top ORDER BY id")
            oracle.compare(f"SELECT count(*) FROM ({query(safe, f'OFFSET {offset} {ties}')}) top")
        for condition in raising:
            oracle.compare(query(condition, "LIMIT 3", [row]))

    def _grouping_and_keys(self, expressions: Sequence[Expression]) -> tuple[str, list[str]]:
        grouping = f"GROUP BY id % {self.groups}" if self.groups and self.is_grouped else ""
        keys = []
        for expression in expressions:
            random, key = Random(f"{self.seed} {expression.type}"), expression.sql()
            if grouping:
                key = f"{random.choice(_AGGREGATES.get(expression.type, ['count']))}({key})"
            elif self.is_grouped:
                grouping = f"GROUP BY {key}"
            keys.append(f"{key} {random.choice(_ORDERS)}")
        return grouping, keys

    def simpler(self) -> Iterator["Ranking"]:
        return (replace(self, expressions=other) for other in simpler_lists(self.expressions))


def draw_ranking(random: Random, collations: Sequence[str]) -> Ranking:
    def draw_key() -> Expression:
        if random.random() < 0.8:
            return draw_expression(random, collations)
        before, after = random.choice(_INEXACT)
        return Expression("float8", [before, draw_expression(random, collations, "float8"), after])

    return Ranking(
        expressions=[draw_key() for _ in range(random.randint(1, KEYS))],
        is_grouped=random.random() < 0.35,
        groups=random.choice([None, None, 40, 1500]),
        seed=random.getrandbits(32),
        zone=random.choice(ZONES),
    )
