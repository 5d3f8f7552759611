"""Conditions that make an expression's exact value show in the rows that a scan returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from random import Random

from fuzz import strings
from fuzz.expressions import Expression, array
from fuzz.values import quote

# Stock's value on some row, with the next one down before it and the next one up after it.
Neighbours = Sequence[str]


class Probe(Enum):
    """What an expression is compared with."""

    EACH_ROW = auto()  # a column of stock's own values, some of them nudged
    THRESHOLD = auto()
    LIST = auto()
    LIKE = auto()
    REGEX = auto()


@dataclass(frozen=True)
class Condition:
    expression: Expression
    probe: Probe
    operator: str
    seed: int

    def sql(self, operand: str) -> str:
        return f"{self.expression.sql()} {self.operator} ({operand})"

    def operands(self, column: str, samples: Sequence[Neighbours]) -> list[str]:
        """All share a kernel, so they are subqueries where a constant's value may change it."""
        random = Random(self.seed)
        type = self.expression.type
        if self.probe is Probe.EACH_ROW or not samples:
            return [f"ARRAY[{column}]" if self.probe is Probe.LIST else column]
        select = "SELECT " if type == "numeric" else ""
        if self.probe is Probe.LIST:
            lists = [array(type, [sample[side] for sample in samples]) for side in (1, 2)]
            return [f"({select}{elements})::{type}[]" for elements in lists]
        if self.probe is Probe.THRESHOLD:
            values = dict.fromkeys(value for sample in samples[:2] for value in sample)
            return [f"{select}{quote(value)}::{type}" for value in values]
        pattern = strings.like_pattern if self.probe is Probe.LIKE else strings.regular_expression
        return [f"SELECT {quote(pattern(random, sample[1]))}::text" for sample in samples[:6]]


def draw_condition(random: Random, expression: Expression) -> Condition:
    each_row = ["IS NOT DISTINCT FROM", "IS DISTINCT FROM"]
    choices = [(Probe.EACH_ROW, each_row)]
    if expression.type not in ("bool", "jsonb"):
        choices += [
            (Probe.EACH_ROW, ["=", "<>", "<=", ">"]),
            (Probe.EACH_ROW, each_row),
            (Probe.THRESHOLD, ["<", "<=", ">", ">="]),
            (Probe.THRESHOLD, ["=", "<>", "<", ">="]),
            (Probe.LIST, ["= ANY", "<> ALL"]),
        ]
    if expression.type in ("text", "bpchar"):
        choices += [(Probe.LIKE, ["LIKE", "NOT LIKE", "ILIKE"]), (Probe.REGEX, ["~", "~*", "!~"])]
    probe, operators = random.choice(choices)
    return Condition(expression, probe, random.choice(operators), random.getrandbits(32))
