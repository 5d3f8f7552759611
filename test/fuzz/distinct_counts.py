"""Cases that count the distinct values of expressions, in one table or in its groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.expressions import Expression, draw_expression, simpler_lists
from fuzz.oracle import TABLE, Oracle
from fuzz.survey import guards, survey_in_zone
from fuzz.values import ZONES

EXPRESSIONS = 3


@dataclass(frozen=True)
class DistinctCount:
    expressions: Sequence[Expression]
    is_grouped: bool  # by the first expression
    filter: str
    zone: str

    def check(self, oracle: Oracle) -> None:
        expressions, surveyed = survey_in_zone(oracle, self.zone, self.expressions)
        usable, findings = [], []
        for expression, found in zip(expressions, surveyed, strict=True):
            sql = expression.sql()
            if oracle.is_offloaded(f"SELECT count(DISTINCT {sql}) FROM {TABLE} r", "OffloadAgg"):
                oracle.tally.offloaded.add(sql)
                usable.append(sql)
                findings.append(found)
            else:
                oracle.tally.declined.add(sql)
        if not usable:
            return
        grouping = f"GROUP BY {usable[0]}" if self.is_grouped else ""
        counts = [f"count(DISTINCT {sql}) {self.filter}" for sql in usable]
        # One count goes with any aggregates, and several only with each other.
        for outputs in ([counts[-1], "count(*)", "sum(id)"], counts):
            order = ", ".join(str(place + 1) for place in range(len(outputs)))
            for condition in guards(findings):
                source = f"{TABLE} r WHERE {condition} {grouping}"
                oracle.compare(f"SELECT {', '.join(outputs)} FROM {source} ORDER BY {order}")

    def simpler(self) -> Iterator["DistinctCount"]:
        return (replace(self, expressions=other) for other in simpler_lists(self.expressions))


def draw_distinct_count(random: Random, collations: Sequence[str]) -> DistinctCount:
    return DistinctCount(
        expressions=[draw_expression(random, collations) for _ in range(EXPRESSIONS)],
        is_grouped=random.random() < 0.6,
        filter=random.choice(["", "", "FILTER (WHERE id % 3 > 0)"]),
        zone=random.choice(ZONES),
    )
