"""Cases that join a table to a part of itself, by expressions and with further conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.expressions import Expression, draw_expression, simpler_lists
from fuzz.oracle import TABLE, Oracle
from fuzz.survey import guards, survey_in_zone
from fuzz.values import ZONES


@dataclass(frozen=True)
class Join:
    # The first ones are keys, and the others are compared in further conditions.
    expressions: Sequence[Expression]
    keys: int
    kind: str
    comparison: str
    # Whether the inner side has stock's values, some of them nudged, in place of the expressions.
    uses_stored: bool
    zone: str

    def check(self, oracle: Oracle) -> None:
        expressions, findings = survey_in_zone(oracle, self.zone, self.expressions)
        if not expressions:
            return
        oracle.stock.execute(f"ANALYZE {TABLE}")
        # Which rows a join evaluates depends on its plan, so none may raise an error.
        safe = guards(findings)[0]

        def side(values: Sequence[str], rows: str) -> str:
            columns = ", ".join(f"{value} AS v{number}" for number, value in enumerate(values))
            return f"(SELECT id, value_1 AS carried, {columns} FROM {TABLE} r WHERE {rows})"

        computed = [each.sql() for each in expressions]
        stored = [each.value_column for each in findings]
        outer = side(computed, safe)
        inner = side(stored if self.uses_stored else computed, f"id % 40 = 0 AND {safe}")

        def rows(conditions: Sequence[str]) -> str:
            on = " AND ".join(conditions)
            if "EXISTS" in self.kind:
                test = f"{self.kind} (SELECT FROM {inner} i WHERE {on})"
                return f"SELECT id, 1 AS other FROM {outer} o WHERE {test}"
            source = f"{outer} o {self.kind} {inner} i ON {on}"
            return f"SELECT o.id, i.id AS other, i.carried FROM {source}"

        conditions: list[str] = []
        for number, sql in enumerate(computed):
            operator = "=" if len(conditions) < self.keys else self.comparison
            condition = f"o.v{number} {operator} i.v{number}"
            if oracle.is_offloaded(rows([*conditions, condition]), "OffloadJoin"):
                conditions.append(condition)
                oracle.tally.offloaded.add(sql)
            else:
                oracle.tally.declined.add(sql)
        if conditions:
            joined = rows(conditions)
            oracle.compare(f"SELECT count(*), sum(id * other) FROM ({joined}) j")
            oracle.compare(f"SELECT count(*), sum(hashtext(j::text)) FROM ({joined} OFFSET 0) j")

    def simpler(self) -> Iterator["Join"]:
        return (replace(self, expressions=other) for other in simpler_lists(self.expressions))


def draw_join(random: Random, collations: Sequence[str]) -> Join:
    return Join(
        expressions=[draw_expression(random, collations) for _ in range(random.randint(1, 3))],
        keys=random.choice([1, 1, 2]),
        kind=random.choice(["JOIN", "LEFT JOIN", "RIGHT JOIN", "EXISTS", "NOT EXISTS"]),
        comparison=random.choice(["<>", "<=", "IS DISTINCT FROM"]),
        uses_stored=random.random() < 0.5,
        zone=random.choice(ZONES),
    )
