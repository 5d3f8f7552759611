"""Reads the outermost ORDER BY, LIMIT and OFFSET of a query, and finds the rows that tie."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--.*""")
DIRECTION = re.compile(r"(\s+(ASC|DESC))?(\s+NULLS\s+(FIRST|LAST))?\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Ordering:
    """`body` is the query without those clauses. Each key is an expression and its direction."""

    body: str
    keys: list[tuple[str, str]]
    limit: int | None
    offset: int

    @classmethod
    def of(cls, query: str) -> "Ordering":
        outer = _outermost(query)
        order = re.search(r"\bORDER\s+BY\b", outer)
        limit = re.search(r"\b(?:LIMIT|FETCH\s+(?:FIRST|NEXT))\s+(\d+)", outer)
        offset = re.search(r"\bOFFSET\s+(\d+)", outer)
        end = min([len(query), *(clause.start() for clause in (limit, offset) if clause)])
        keys = []
        if order:
            for key in re.compile(r"[^,]+").finditer(outer, order.end(), end):
                text = query[key.start() : key.end()]
                direction = DIRECTION.search(text)
                assert direction
                keys.append((text[: direction.start()].strip(), direction[0].rstrip()))
        return cls(
            body=query[: order.start() if order else end],
            keys=keys,
            limit=int(limit[1]) if limit else None,
            offset=int(offset[1]) if offset else 0,
        )

    def candidates_query(self, columns: Sequence[str], condition: str) -> str:
        """A query for the rows that may be in the answer, if they meet `condition`.

        The query's `columns` are called c1, c2 and so on there. After them come the first and the
        last position, counted from 1 and before OFFSET, at which a row may stand.
        """
        hidden: list[str] = []
        order = []
        for expression, direction in self.keys:
            name = expression[1:-1] if expression.startswith('"') else expression.lower()
            if expression.isdigit():
                number = int(expression)
            elif name in columns:
                number = columns.index(name) + 1
            else:
                hidden.append(expression)
                number = len(columns) + len(hidden)
            order.append(f"c{number}{direction}")

        body = self.body
        if hidden:
            sources = re.search(r"\bFROM\b", _outermost(body))
            assert sources
            body = f"{body[: sources.start()]}, {', '.join(hidden)} {body[sources.start() :]}"
        names = [f"c{number}" for number in range(1, len(columns) + len(hidden) + 1)]
        window = f"ORDER BY {', '.join(order)}" if order else ""
        if self.limit is not None:
            condition += f" AND first_position <= {self.offset + self.limit}"
        return f"""
            SELECT {", ".join(names[: len(columns)])}, first_position, last_position FROM (
                SELECT *, rank() OVER w AS first_position, count(*) OVER w AS last_position
                FROM ({body}\n) unordered ({", ".join(names)}) WINDOW w AS ({window})
            ) ranked WHERE last_position > {self.offset} AND {condition}"""


def _outermost(query: str) -> str:
    """The query in upper case, with all that is quoted or in brackets blanked out in place."""
    characters = []
    depth = 0
    for character in QUOTED_OR_COMMENT.sub(lambda match: "." * len(match[0]), query):
        depth += character in "(["
        characters.append(character.upper() if depth == 0 and character.isascii() else ".")
        depth -= character in ")]"
    return "".join(characters)
