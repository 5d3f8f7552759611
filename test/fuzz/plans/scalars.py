"""Draws the values, conditions and aggregates of a query, with the subqueries in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from fuzz.plans.syntax import Node, fill
from fuzz.plans.tables import KeyType

# Stands for a small integer that changes from one run of the query to the next.
CONSTANT = "#"

_COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
_CONNECTIVES = [*3 * ["({} OR {})"], "({} AND {})", "(NOT {})", "({} IS NOT FALSE)", "({} IS NULL)"]
_CONNECTIVES += ["CASE WHEN {} THEN {} ELSE {} END"]
_SUBLINKS = ["scalar", "scalar", "EXISTS", "NOT EXISTS", "IN", "NOT IN", "NOT IN"]
_KINDS = {"id": "integer", "a": "integer", "b": "integer", "k": "key", "v": "number"}


@dataclass(frozen=True)
class Scope:
    """What an expression may refer to, as SQL for each kind of value."""

    own: dict[str, list[str]]
    outer: "Scope | None" = None

    @staticmethod
    def of(aliases: Sequence[str], outer: "Scope | None" = None) -> "Scope":
        own: dict[str, list[str]] = {}
        for column, kind in _KINDS.items():
            own.setdefault(kind, []).extend(f"{alias}.{column}" for alias in aliases)
        return Scope(own, outer)


class Scalars:
    """Nothing that it draws raises an error, since which rows are reached depends on the plan."""

    def __init__(
        self,
        random: Random,
        key: KeyType,
        subqueries: int,
        draw_source: Callable[[Scope | None], tuple[Node, str]],
    ) -> None:
        self._random = random
        self._key = key
        self._subqueries_left = subqueries
        self._draw_source = draw_source

    def column(self, scope: Scope, kind: str) -> str:
        return self._random.choice(scope.own[kind])

    def kind(self) -> str:
        return self._random.choice(["integer", "integer", "key", "key", "number"])

    def value(self, scope: Scope, kind: str, subquery_share: float = 0.08) -> Node:
        random, column = self._random, self.column(scope, kind)
        if self._takes_subquery(subquery_share):
            return self._scalar_subquery(scope, kind)
        if scope.outer and random.random() < 0.1:
            # With a column of its own too, an aggregate of it still belongs to the subquery.
            template = "({} + {})" if kind == "integer" else "coalesce({}, {})"
            return fill(kind, template, Node(kind, [column]), self.column(scope.outer, kind))
        if random.random() < 0.7:
            return Node(kind, [column])
        if random.random() < 0.25:
            other = random.choice(["", f" ELSE {self.column(scope, kind)}"])
            condition = self.condition(scope, 0.3)
            return fill(
                kind, f"CASE WHEN {{}} THEN {{}}{other} END", condition, Node(kind, [column])
            )
        # Some are not null where their column is, which matters under an outer join.
        templates = [f"coalesce({{}}, {self.column(scope, kind)})"]
        if kind == "integer":
            templates += ["coalesce({}, #)", "({} + #)", "({} % 4)", "nullif({}, #)"]
            templates += ["({} IS NULL)::int"]
        elif kind == "number":
            templates += ["coalesce({}, 0)", "({} * 2.0)", "({} * 1.0 + #)"]
        return fill(kind, random.choice(templates), Node(kind, [column]))

    def output(self, scope: Scope, kind: str) -> Node:
        if kind == "integer" and self._random.random() < 0.08:
            return Node(kind, [f"({CONSTANT} + 0)"])
        return self.value(scope, kind)

    def condition(self, scope: Scope, subquery_share: float = 0.5) -> Node:
        random = self._random
        if random.random() < 0.3:
            template = random.choice(_CONNECTIVES)
            operands = (self.condition(scope, subquery_share) for _ in range(template.count("{}")))
            return fill("condition", template, *operands)
        if self._takes_subquery(subquery_share):
            return self._sublink(scope)
        kind = self.kind()
        tests = ["IS NOT NULL", f"{random.choice(_COMPARISONS[1:])} {self.column(scope, kind)}"]
        if kind != "key":
            tests += ["> #", "> #", "<> #", "< 3 * #", "IN (#, #, #)", "IS DISTINCT FROM #"]
        return fill("condition", f"({{}} {random.choice(tests)})", self.value(scope, kind))

    def equality(self, left: Scope, right: Scope) -> Node:
        kind = self._random.choice([*4 * ["integer"], *3 * ["key"], "number"])
        sides = [self.value(left, kind, 0.02), self.value(right, kind, 0.02)]
        return fill("condition", "({} = {})", *self._random.sample(sides, 2))

    def inequality(self, left: Scope, right: Scope) -> Node:
        random, kind = self._random, self.kind()
        if random.random() < 0.3:
            sides = (
                random.choice([self.condition(s, 0.2), self.equality(left, right)])
                for s in (left, right)
            )
            return fill("condition", "({} OR {})", *sides)
        operator = random.choice([*_COMPARISONS[1:], "IS NOT DISTINCT FROM"])
        return fill(
            "condition", f"({{}} {operator} {{}})", self.value(left, kind), self.value(right, kind)
        )

    def link(self, left: Scope, right: Scope, has_equality: bool = True) -> Node:
        """A condition that ties two sides together."""
        random = self._random
        first = self.equality(left, right) if has_equality else self.inequality(left, right)
        match random.randrange(10):
            case 0:
                second = self.equality(left, right)
            case 1 | 2:
                second = self.inequality(left, right)
            case 3:
                second = self.condition(random.choice([left, right]), 0.3)
            case _:
                return first
        return fill("condition", "({} AND {})", first, second)

    def correlation(self, scope: Scope) -> Node:
        """A WHERE clause for a subquery, which may or may not depend on the queries around it."""
        random, outer = self._random, scope.outer
        if outer is None or random.random() < 0.25:
            return self.where(scope, 0.7)
        link = self.link(scope, outer, random.random() < 0.75)
        if outer.outer and random.random() < 0.4:
            link = fill("condition", "({} AND {})", link, self.link(scope, outer.outer))
        if self._subqueries_left and random.random() < 0.3:
            link = fill("condition", "({} AND {})", link, self.condition(scope, 1))
        return fill("optional", " WHERE {}", link)

    def where(self, scope: Scope, share: float = 0.4) -> Node:
        if self._random.random() < (0.8 if self._subqueries_left else share):
            return fill("optional", " WHERE {}", self.condition(scope, 0.7))
        return Node("optional", [])

    def aggregate(self, scope: Scope, kind: str) -> Node:
        random = self._random
        if kind == "key" and not self._key.has_extremes:
            return Node(kind, [f"NULL::{self._key.declared[0]}"])
        calls = ["min({})", "max({})"]
        if kind != "key":
            calls += ["sum({})", "sum({})", "sum(DISTINCT {})"]
        if kind == "integer":
            calls += ["count(*)", "count(*)", "count({})", *2 * ["count(DISTINCT {})"]]
        if kind == "number":
            calls += ["avg({})"]
        call = random.choice(calls)
        of = self.kind() if call.startswith("count") else kind
        arguments = [self.value(scope, of, 0.03)] if "{}" in call else []
        template = call
        if random.random() < 0.2:
            template += "{}"
            arguments.append(fill("optional", " FILTER (WHERE {})", self.condition(scope, 0.1)))
        if call.startswith("avg"):
            # The digits of a quotient depend on which of several equal values were added.
            template = f"sign({template})"
        if call.startswith("sum") and kind == "integer":
            template = f"({template})::int8"
        return fill(kind, template, *arguments)

    def _takes_subquery(self, share: float) -> bool:
        takes = self._subqueries_left > 0 and self._random.random() < share
        self._subqueries_left -= takes
        return takes

    def _subquery_source(self, outer: Scope) -> tuple[Node, Scope]:
        source, alias = self._draw_source(outer)
        scope = Scope.of([alias], outer)
        return fill("clauses", "FROM {}{}", source, self.correlation(scope)), scope

    def _scalar_subquery(self, outer: Scope, kind: str) -> Node:
        if self._random.random() < 0.25 or (kind == "key" and not self._key.has_extremes):
            table = self._random.choice(["t1", "t2", "t3"])
            alias = f"one{self._subqueries_left}"
            value = self.value(Scope.of([alias], outer), kind)
            template = f"(SELECT {{}} FROM {table} {alias} WHERE {alias}.id = {{}})"
            return fill(kind, template, value, self.column(outer, "integer"))
        source, scope = self._subquery_source(outer)
        having = self._random.choice([*5 * [""], " HAVING count(*) > 1", " HAVING count(*) < 2"])
        return fill(kind, f"(SELECT {{}} {{}}{having})", self.aggregate(scope, kind), source)

    def _sublink(self, outer: Scope) -> Node:
        random = self._random
        operator = random.choice(_COMPARISONS)
        form = random.choice([*_SUBLINKS, f"{operator} ANY", f"{operator} ALL"])
        kinds = [self.kind() for _ in range(random.choice([1, 1, 1, 2]))]
        if form == "scalar":
            operands = self.value(outer, kinds[0]), self._scalar_subquery(outer, kinds[0])
            return fill("condition", f"({{}} {operator} {{}})", *operands)

        source, scope = self._subquery_source(outer)
        draw: Callable[[Scope, str], Node] = self.value
        grouping = ""
        if random.random() < 0.25:
            draw = self.aggregate
            grouping = random.choice(["", *2 * [f" GROUP BY {self.column(scope, self.kind())}"]])
            grouping += random.choice(["", " HAVING count(*) > 1"])
        if "EXISTS" in form:
            return fill("condition", f"{form} (SELECT {{}}{grouping})", source)
        places = ", ".join("{}" for _ in kinds)
        template = f"(({places}) {form} (SELECT {places} {{}}{grouping}))"
        left = [self.value(outer, kind) for kind in kinds]
        return fill("condition", template, *left, *(draw(scope, kind) for kind in kinds), source)
