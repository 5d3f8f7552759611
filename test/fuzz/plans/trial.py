"""One run of a query over given rows under given settings, which can be shrunk and printed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.oracle import Oracle
from fuzz.plans.scalars import CONSTANT
from fuzz.plans.syntax import Node
from fuzz.plans.tables import TABLES, Rows, Table
from harness.cluster import Settings


def with_constants(query: Node, random: Random) -> Node:
    def convert(part: Node | str) -> Node | str:
        if isinstance(part, Node):
            return with_constants(part, random)
        return re.sub(CONSTANT, lambda _: str(random.randrange(1, 8)), part)

    return replace(query, parts=[convert(part) for part in query.parts])


@dataclass(frozen=True)
class Trial:
    query: Node
    tables: Sequence[Table]
    # The statistics stay those of the first rows, so that other rows get the same kernels.
    analyzed_rows: Mapping[str, Rows] | None
    rows: Mapping[str, Rows]
    settings: Settings
    only_plans: bool = False

    def setup(self) -> list[str]:
        words = set(re.findall(r"\w+", str(self.query)))
        tables = [table for table in self.tables if table.name in words]
        names = ", ".join(table.name for table in tables)

        def inserts(rows: Mapping[str, Rows]) -> Iterator[str]:
            for table in tables:
                if values := ",\n  ".join(f"({row})" for row in rows[table.name]):
                    yield f"INSERT INTO {table.name} VALUES {values}"

        statements = [statement for table in tables for statement in table.definition]
        if self.analyzed_rows is not None:
            statements += [*inserts(self.analyzed_rows), f"ANALYZE {names}", f"TRUNCATE {names}"]
        # Vacuuming lets the columns stay on the device.
        vacuum = "VACUUM" if self.analyzed_rows is not None else "VACUUM ANALYZE"
        return [*statements, *inserts(self.rows), f"{vacuum} {names}"] if tables else []

    def load(self, oracle: Oracle) -> None:
        oracle.configure({})
        oracle.stock.execute(";".join([f"DROP TABLE IF EXISTS {', '.join(TABLES)}", *self.setup()]))

    def run(self, oracle: Oracle) -> None:
        oracle.configure(self.settings)
        query = str(self.query)
        if self.only_plans:
            oracle.compare_planning(query)
        else:
            oracle.compare(query, is_ordered=" q ORDER BY" in query)

    def simpler_queries(self) -> Iterator["Trial"]:
        queries = {str(query): query for query in self.query.simpler()}
        return (replace(self, query=queries[text]) for text in sorted(queries, key=len))

    def simpler_surroundings(self) -> Iterator["Trial"]:
        if self.analyzed_rows is not None:
            yield replace(self, analyzed_rows=None)
        if self.settings:
            yield replace(self, settings={})
        for name in self.settings:
            yield replace(self, settings={k: v for k, v in self.settings.items() if k != name})
        plain = [
            replace(table, definition=[each for each in table.definition if "INDEX" not in each])
            for table in self.tables
        ]
        if plain != self.tables:
            yield replace(self, tables=plain)

    def fewer_rows(self) -> Iterator["Trial"]:
        words = set(re.findall(r"\w+", str(self.query)))
        for pieces in (1, 2, 4, 8):
            for name, rows in self.rows.items():
                length = max(1, len(rows) // pieces)
                for start in range(0, len(rows) if name in words else 0, length):
                    rest = [*rows[:start], *rows[start + length :]]
                    yield replace(self, rows={**self.rows, name: rest})
