"""Random typed expressions over the columns of a row called `r`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.table import COLUMNS
from fuzz.templates import FRAGMENTS, TEMPLATES
from fuzz.values import VALUES, quote

# The types with the most functions come up most.
_RESULT_TYPES = [
    *VALUES,
    *8 * ["bool"],
    *4 * ["numeric", "float8", "text"],
    *2 * ["int4", "timestamp", "timestamptz"],
]


@dataclass(frozen=True)
class Expression:
    type: str
    parts: Sequence["str | Expression"]
    column: str | None = None
    # An uncorrelated subquery, which the planner treats as a parameter and cannot fold.
    is_parameter: bool = False

    def sql(self, *, parameters: bool = True) -> str:
        text = "".join(
            part if isinstance(part, str) else part.sql(parameters=parameters)
            for part in self.parts
        )
        if self.is_parameter and parameters:
            return f"(SELECT {text})::{self.type}"
        return text if self.parts == [f"r.{self.column}"] else f"({text})"

    def descendants(self) -> Iterator["Expression"]:
        for part in self.parts:
            if isinstance(part, Expression):
                yield part
                yield from part.descendants()

    def columns(self) -> set[str]:
        return {node.column for node in (self, *self.descendants()) if node.column}

    def simpler(self) -> Iterator["Expression"]:
        """Of the same type, with one call fewer or more."""
        yield from (
            node for node in self.descendants() if node.type == self.type and node.columns()
        )
        for index, part in enumerate(self.parts):
            if isinstance(part, Expression):
                for other in part.simpler():
                    yield replace(
                        self, parts=[*self.parts[:index], other, *self.parts[index + 1 :]]
                    )


def array(type: str, elements: Sequence[str | None]) -> str:
    return f"ARRAY[{', '.join(map(quote, elements))}]::{type}[]"


def simpler_lists(expressions: Sequence[Expression]) -> Iterator[list[Expression]]:
    """Without one of them, and then with one made simpler."""
    for index in range(len(expressions)):
        yield [*expressions[:index], *expressions[index + 1 :]]
    for index, expression in enumerate(expressions):
        for other in expression.simpler():
            yield [*expressions[:index], other, *expressions[index + 1 :]]


def draw_expression(
    random: Random, collations: Sequence[str], type: str | None = None
) -> Expression:
    # One collation for the whole expression, since two would conflict.
    collation = random.choice(collations) if random.random() < 0.4 else None
    depth = random.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3])
    return _Generator(random, collation).expression(type or random.choice(_RESULT_TYPES), depth)


@dataclass(frozen=True)
class _Generator:
    random: Random
    collation: str | None

    def expression(self, type: str, depth: int) -> Expression:
        if depth <= 0:
            return self._column(type)
        template = self.random.choice(self.random.choice(TEMPLATES[type]))
        pieces = re.split(r"\{(.*?)\}", template)
        # An expression of constants alone would never reach the device.
        varying = self.random.choice([i for i in range(1, len(pieces), 2) if pieces[i] in VALUES])
        parts = [
            self._fill(piece, depth - 1, may_be_constant=index != varying) if index % 2 else piece
            for index, piece in enumerate(pieces)
        ]
        return Expression(type, parts)

    def _fill(self, slot: str, depth: int, *, may_be_constant: bool) -> str | Expression:
        if slot.startswith("@"):
            return FRAGMENTS[slot[1:]](self.random)
        if slot.endswith("[]"):
            size = self.random.choice([0, 1, 2, 3, 3, 5, 12, 40])
            return self._argument(
                slot, array(slot[:-2], [self._value(slot[:-2]) for _ in range(size)])
            )
        if slot.startswith("=") or (may_be_constant and self.random.random() < 0.35):
            type = slot.removeprefix("=")
            return self._argument(type, f"{quote(self._value(type))}::{type}")
        return self.expression(slot, self.random.randint(0, depth) if may_be_constant else depth)

    def _value(self, type: str) -> str | None:
        return None if self.random.random() < 0.02 else VALUES[type].draw(self.random, 0.35)

    def _argument(self, type: str, constant: str) -> Expression:
        return Expression(type, [constant], is_parameter=self.random.random() < 0.25)

    def _column(self, type: str) -> Expression:
        name = self.random.choice([column.name for column in COLUMNS if column.type == type])
        if self.collation and type in ("text", "bpchar"):
            return Expression(type, [f"r.{name} COLLATE {self.collation}"], name)
        return Expression(type, [f"r.{name}"], name)
