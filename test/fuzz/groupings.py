"""Cases that group one table by one expression and aggregate others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.expressions import Expression, draw_expression
from fuzz.oracle import TABLE, Oracle
from fuzz.survey import guards, survey_in_zone
from fuzz.values import ZONES

INPUTS = 6

_INTEGER = ["sum({})", "avg({})", "min({})", "max({})", "var_pop({})"]
# Small whole numbers, whose sums are exact and whose moments are multiples of 1 / count².
_WHOLE = "CASE WHEN abs({0}) < 100 THEN floor({0}) END"
# Stock may show any of several equal values, and adds floats in another order.
_FLOAT = [
    "min({}) + 0",
    "max({}) + 0",
    f"avg({_WHOLE}) + 0",
    f"round(var_pop({_WHOLE}) * count({_WHOLE}) ^ 2)",
    f"round(regr_sxy({_WHOLE}, id % 7) * regr_count({_WHOLE}, id % 7)) + 0",
]
# Whether a sum of longer ones overflows depends on their order.
_SHORT = "FILTER (WHERE ({0}) BETWEEN '-9 years' AND '9 years')"
_AGGREGATES = {
    "int2": _INTEGER,
    "int4": _INTEGER,
    "int8": _INTEGER,
    "numeric": ["sum({})", "avg({})", "stddev({})", "trim_scale(min({}))", "trim_scale(max({}))"],
    "interval": [
        "justify_interval(min({}))",
        f"justify_interval(max({{0}}) {_SHORT})",
        f"avg({{0}}) {_SHORT}",
    ],
    "bpchar": ["min({})::text", "max({})::text"],
    "float4": _FLOAT,
    "float8": _FLOAT,
    "bool": ["bool_and({})", "bool_or({})"],
    **{
        type: ["min({})", "max({})"]
        for type in ("date", "timestamp", "timestamptz", "text", "mood")
    },
}


@dataclass(frozen=True)
class Grouping:
    key: Expression
    inputs: Sequence[Expression]
    zone: str

    def check(self, oracle: Oracle) -> None:
        expressions, surveyed = survey_in_zone(oracle, self.zone, (self.key, *self.inputs))
        if not expressions:
            return
        outputs, grouping, used = ["count(*)", "sum(id)"], "", []
        for expression, findings in zip(expressions, surveyed, strict=True):
            sql = expression.sql()
            if expression is self.key:
                # The group's key must equal stock's value on one of its rows.
                stock = f"(SELECT {findings.value_column} FROM {TABLE} WHERE id = min(r.id))"
                found = [f"{sql} IS NOT DISTINCT FROM {stock}"]
                if not _is_aggregated(oracle, found, f"GROUP BY {sql}"):
                    continue
                grouping = f"GROUP BY {sql}"
            else:
                calls = [
                    call.format(sql) for call in _AGGREGATES.get(expression.type, ["count({})"])
                ]
                found = [
                    call for call in calls if _is_aggregated(oracle, [*outputs, call], grouping)
                ]
            outputs += found
            if found:
                used.append(findings)
                oracle.tally.offloaded.add(sql)
            else:
                oracle.tally.declined.add(sql)
        for condition in guards(used):
            oracle.compare(_query(outputs, grouping, condition))

    def simpler(self) -> Iterator["Grouping"]:
        for index in range(len(self.inputs)):
            yield replace(self, inputs=[*self.inputs[:index], *self.inputs[index + 1 :]])
        for key in self.key.simpler():
            yield replace(self, key=key)
        for index, expression in enumerate(self.inputs):
            for other in expression.simpler():
                yield replace(self, inputs=[*self.inputs[:index], other, *self.inputs[index + 1 :]])


def draw_grouping(random: Random, collations: Sequence[str]) -> Grouping:
    key, *inputs = (draw_expression(random, collations) for _ in range(1 + INPUTS))
    return Grouping(key, inputs, random.choice(ZONES))


def _query(outputs: Sequence[str], grouping: str, condition: str = "true") -> str:
    columns = ", ".join(outputs)
    return f"SELECT {columns} FROM {TABLE} r WHERE {condition} {grouping} ORDER BY min(id)"


def _is_aggregated(oracle: Oracle, outputs: Sequence[str], grouping: str) -> bool:
    return oracle.is_offloaded(_query(outputs, grouping), "OffloadAgg")
