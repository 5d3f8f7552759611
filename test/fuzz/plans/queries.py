"""Draws a query as relations within relations."""

import itertools
from collections.abc import Sequence
from random import Random

from fuzz.plans import analytics
from fuzz.plans.scalars import Scalars, Scope
from fuzz.plans.syntax import COLUMNS, Node, fill, listed, row
from fuzz.plans.tables import TABLES, KeyType

_KINDS = ["integer", "integer", "integer", "key", "number"]
_JOINS = [*4 * ["JOIN"], *3 * ["LEFT JOIN"], "RIGHT JOIN", "FULL JOIN"]
_ANALYTICS = [
    analytics.window,
    analytics.window,
    analytics.grouping_sets,
    analytics.ordered_aggregates,
]
_SET_OPERATORS = [*4 * ["UNION ALL"], "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]
_HOST_RELATIONS = [
    "SELECT * FROM {} h OFFSET 0",
    "SELECT * FROM {} h ORDER BY a, k, b, v, id LIMIT 4 * #",
    "SELECT DISTINCT ON (a) * FROM {} h ORDER BY a, k, b, v, id",
    "SELECT id, generate_series(a, a + 1) AS a, b, k, v FROM {} h",
    "SELECT id, unnest(ARRAY[a, b]) AS a, b, k, v FROM {} h",
    "SELECT id, length(concat(a, '-', to_char(b, 'FM999'))) AS a, b, k, v FROM {} h",
    "SELECT * FROM {} h UNION ALL VALUES (1, 2, 3, NULL::KEY, 4), (5, NULL, 6, NULL, 7)",
]


class _Query:
    """A relation's `size` is about the number of steps that it needs, each of which is a kernel."""

    def __init__(self, random: Random, key: KeyType) -> None:
        self._random = random
        self._key = key
        self._aliases = (f"r{number}" for number in itertools.count(1))
        self._names = [*TABLES[:3], *TABLES]
        subqueries = random.choice([0, 0, 1, 1, 1, 2, 3])
        self._size = random.choice([1, 2, 2, 3, 4] if subqueries else [2, 3, 4, 5, 6])
        self._scalars = Scalars(random, key, subqueries, self._subquery_source)

    def draw(self) -> Node:
        random, prefix = self._random, Node("optional", [])
        if random.random() < 0.2:
            materialized = random.choice(["", "MATERIALIZED "])
            definition = fill("relation", "(SELECT * FROM {} w)", self._relation(2, None))
            prefix = fill("optional", f"WITH shared AS {materialized}{{}} ", definition)
            self._names += 10 * ["shared"]
        if random.random() < 0.07:
            body = self._join([1] * random.randint(6, 11), None)
        else:
            body = self._derived(self._size, None)
        template = "{}SELECT id, a, b, {} AS shown_k, {} AS shown_v FROM {} q{}"
        # Only a group, or a limit, can show one of several equal values in place of another.
        order = self._order() if random.random() < 0.3 else Node("optional", [])
        key, number = self._key.canonical.format("k"), "trim_scale(v::numeric)"
        words = ("GROUP", "DISTINCT", "UNION (", "min(", "max(", "ORDER", "EXCEPT", "INTERSECT")
        if not any(word in f"{prefix}{body}{order}" for word in words):
            key, number = "k", "v"
        return fill("query", template, prefix, key, number, body, order)

    def _order(self) -> Node:
        """It is total, but for rows that look the same."""
        random = self._random
        keys = ", ".join(
            name + random.choice(analytics.DIRECTIONS) for name in random.sample(COLUMNS, 5)
        )
        limit = random.choice(["", " LIMIT #", " LIMIT 9 * #", " LIMIT 5 OFFSET #", " OFFSET #"])
        return fill(
            "optional", f" ORDER BY {keys}{{}}", fill("optional", "{}", Node("text", [limit]))
        )

    def _relation(self, size: int, outer: Scope | None) -> Node:
        if size > 1 or self._random.random() < 0.2:
            return self._derived(size, outer)
        return Node("relation", [self._random.choice(self._names)])

    def _source(self, size: int, outer: Scope | None) -> tuple[Node, str]:
        alias = next(self._aliases)
        return fill("source", f"{{}} {alias}", self._relation(size, outer)), alias

    def _subquery_source(self, outer: Scope | None) -> tuple[Node, str]:
        is_lateral = self._random.random() < 0.3
        return self._source(self._random.choice([1, 1, 1, 2]), outer if is_lateral else None)

    def _derived(self, size: int, outer: Scope | None) -> Node:
        if size == 1:
            source, alias = self._source(1, None)
            return self._select(source, Scope.of([alias], outer))
        form = self._random.choice(
            [*5 * ["join"], *4 * ["group"], "union", "union", "host", *3 * ["analytic"]]
        )
        if form == "host":
            return self._left_to_host(size, outer)
        if form == "analytic":
            return self._random.choice(_ANALYTICS)(self._random, self._relation(size - 1, outer))
        if form == "group":
            return self._grouping(size, outer)
        sizes = [1, 1]
        for _ in range(size - 2):
            if self._random.random() < 0.4:
                sizes.append(1)
            else:
                sizes[self._random.randrange(len(sizes))] += 1
        return self._join(sizes, outer) if form == "join" else self._union(sizes, outer)

    def _where(self, scope: Scope) -> Node:
        return self._scalars.correlation(scope) if scope.outer else self._scalars.where(scope)

    def _select(self, source: Node, scope: Scope) -> Node:
        where = self._where(scope)
        outputs = row([self._scalars.output(scope, kind) for kind in _KINDS])
        return fill("relation", "(SELECT {} FROM {}{})", outputs, source, where)

    def _left_to_host(self, size: int, outer: Scope | None) -> Node:
        """PostgreSQL runs parts of these and uploads their rows, or reruns a subtree of ours."""
        template = self._random.choice(_HOST_RELATIONS).replace("KEY", self._key.declared[0])
        inputs = (self._relation(size - 1, outer) for _ in range(template.count("{}")))
        rows = fill("relation", f"({template})", *inputs)
        if outer is None:
            return self._join([1, 1], None, rows)
        return rows

    def _union(self, sizes: Sequence[int], outer: Scope | None) -> Node:
        operator = f" {self._random.choice(_SET_OPERATORS)} "
        members = [
            fill("relation", "(SELECT * FROM {} m)", self._relation(n, outer)) for n in sizes
        ]
        return fill("relation", f"({operator.join('{}' for _ in members)})", *members)

    def _join(self, sizes: Sequence[int], outer: Scope | None, first: Node | None = None) -> Node:
        random, scalars = self._random, self._scalars
        aliases = [next(self._aliases)]
        source = fill("source", f"{{}} {aliases[0]}", first or self._relation(sizes[0], None))
        for size in sizes[1:]:
            left, kind = Scope.of(aliases), random.choice(_JOINS)
            style = random.choice([*7 * ["equality"], "lateral", "small"])
            if style == "lateral" and kind in ("JOIN", "LEFT JOIN"):
                alias = next(self._aliases)
                inner = self._derived(size + random.randrange(2), left)
                # LATERAL is not allowed before a table's name, which a simpler relation may be.
                right = fill("source", f"LATERAL (SELECT * FROM {{}} l) {alias}", inner)
                on = random.choice(
                    [Node("condition", ["true"]), scalars.condition(Scope.of([alias]), 0)]
                )
            elif style == "small" and kind != "FULL JOIN":
                alias = next(self._aliases)
                right = Node("source", [f"small {alias}"])
                on = scalars.link(left, Scope.of([alias]), has_equality=False)
            else:
                right, alias = self._source(size, None)
                on = scalars.link(left, Scope.of([alias]))
                if len(sizes) > 4 and random.random() < 0.7:
                    on = fill("condition", f"({scalars.column(left, 'integer')} = {alias}.id)")
            source = fill(
                "source", "{}{}", source, fill("optional", f" {kind} {{}} ON {{}}", right, on)
            )
            aliases.append(alias)
        return self._select(source, Scope.of(aliases, outer))

    def _grouping(self, size: int, outer: Scope | None) -> Node:
        random, scalars = self._random, self._scalars
        source, alias = self._source(size - 1, None)
        scope = Scope.of([alias], outer)
        where = self._where(scope)
        if random.random() < 0.08:
            # A primary key stands for its table's other columns.
            table, own = random.choice(TABLES[:3]), next(self._aliases)
            on = scalars.link(Scope.of([own]), scope)
            shown = (
                f"{own}.id",
                f"{own}.a",
                scalars.aggregate(scope, "integer"),
                f"{own}.k",
                f"{own}.v",
            )
            template = (
                f"(SELECT {{}} FROM {table} {own} LEFT JOIN {{}} ON {{}}{{}} GROUP BY {own}.id)"
            )
            return fill("relation", template, row(shown), source, on, where)
        if random.random() < 0.12:
            outputs = [f"{alias}.a % 3", "0", f"{alias}.b", f"{alias}.k", f"{alias}.v"]
            return fill("relation", "(SELECT DISTINCT {} FROM {}{})", row(outputs), source, where)

        keys = {
            name: f"{alias}.{name}" + random.choice(["", "", " % 5" if name in "ab" else ""])
            for name in random.sample(
                ["a", "b", "k", "k", "v", "id"], random.choice([0, 1, 1, 1, 2])
            )
        }
        values: list[Node | str] = [
            keys.get(name) or scalars.aggregate(scope, kind)
            for name, kind in zip(COLUMNS, _KINDS, strict=True)
        ]
        grouping = fill("clauses", " GROUP BY {}", listed([*keys.values()])) if keys else ""
        grouped = fill("relation", "(SELECT {} FROM {}{}{})", row(values), source, where, grouping)
        if random.random() < 0.5:
            return grouped
        # Within a subquery of HAVING, an aggregate of the outer query's columns is the outer one's.
        key = keys.get("k") or f"min({alias}.k)"
        of_groups = Scope(
            {
                "integer": [f"count({alias}.id)", f"max({alias}.a)", f"count(DISTINCT {alias}.k)"],
                "key": [key if "k" in keys or self._key.has_extremes else str(values[3])],
                "number": [f"sum({alias}.v)", f"min({alias}.v)"],
            }
        )
        having = fill("optional", " HAVING {}", scalars.condition(of_groups))
        template = "(SELECT {} FROM {}{}{}{})"
        return fill("relation", template, row(values), source, where, grouping, having)


def draw_query(random: Random, key: KeyType) -> Node:
    return _Query(random, key).draw()
