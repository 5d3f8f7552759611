"""Decides whether rows are an answer that a reference engine could have given."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from harness.ordering import Ordering
from harness.session import NULL, Column, Rows

INTEGERS = {"smallint", "integer", "bigint"}
FLOATS = {"real", "double precision"}
SUMMING_AGGREGATE = re.compile(
    r"\b(sum|avg|stddev\w*|var\w*|corr|covar_\w+|regr_\w+)\(", re.IGNORECASE
)
RELATIVE_TOLERANCE = Decimal("1e-9")
# Hyper rounds a quotient of decimals to this many places.
QUOTIENT_TOLERANCE = Decimal("1e-6")
BOOLEANS = {"true": "t", "false": "f"}


class Candidate(NamedTuple):
    last_position: int
    first_position: int
    row: list[str]


class Reference:
    """One engine's answer to a query. `run` asks that engine, and is only called to settle ties.

    `columns` are PostgreSQL's. Between two answers of PostgreSQL (`exact`), values must have the
    same text, except for the last digits of float aggregates. Other engines may differ in numeric
    digits, in padding, and in how they spell a boolean or the zone UTC.
    """

    def __init__(
        self, query: str, columns: Sequence[Column], rows: Rows, run: Callable[[str], Rows]
    ) -> None:
        self._columns = columns
        self._rows = rows
        self._run = run
        self._ordering = Ordering.of(query)
        self._sums_floats = bool(SUMMING_AGGREGATE.search(query))
        # Every engine prints these columns alike.
        self._plain = [
            index
            for index, column in enumerate(columns)
            if column.type in INTEGERS or column.type.startswith(("text", "character varying"))
            if not column.type.endswith("[]")
        ]

    def difference(self, rows: Rows, exact: bool) -> str:
        """Returns an empty string if the rows are an answer."""
        if len(rows) != len(self._rows):
            return f"{len(rows)} rows, not {len(self._rows)}"
        if all(self._same_row(*pair, exact) for pair in zip(rows, self._rows, strict=True)):
            return ""

        candidates = self._candidates(rows)
        for index, row in enumerate(rows):
            position = self._ordering.offset + index + 1
            alike = candidates[self._plain_values(row)]
            for place, candidate in enumerate(alike):
                may_stand_here = candidate.first_position <= position <= candidate.last_position
                if may_stand_here and self._same_row(row, candidate.row, exact):
                    del alike[place]
                    break
            else:
                return f"row {index + 1} is {row}, not {self._rows[index]} or one that ties with it"
        return ""

    def _candidates(self, rows: Rows) -> dict[tuple[str, ...], list[Candidate]]:
        conditions = ["true"]
        # Millions of groups may tie at a LIMIT, so only those that resemble ours are fetched.
        for index in self._plain if self._ordering.limit is not None else []:
            values = ", ".join(sorted({_literal(row[index]) for row in rows}))
            conditions.append(f"(c{index + 1} IS NULL OR c{index + 1}::text IN ({values}))")
        names = [column.name for column in self._columns]
        query = self._ordering.candidates_query(names, " AND ".join(conditions))
        candidates = defaultdict(list)
        for *row, first, last in self._run(query):
            candidates[self._plain_values(row)].append(Candidate(int(last), int(first), row))
        return candidates

    def _plain_values(self, row: Sequence[str]) -> tuple[str, ...]:
        return tuple(row[index] for index in self._plain)

    def _same_row(self, ours: Sequence[str], theirs: Sequence[str], exact: bool) -> bool:
        return ours == theirs or (
            len(ours) == len(theirs) == len(self._columns)
            and all(
                self._same_value(left, right, column.type, exact)
                for left, right, column in zip(ours, theirs, self._columns, strict=True)
            )
        )

    def _same_value(self, left: str, right: str, type_name: str, exact: bool) -> bool:
        if left == right or NULL in (left, right):
            return left == right
        if exact:
            return self._sums_floats and type_name in FLOATS and _are_close(left, right, Decimal(0))
        if type_name in FLOATS or type_name.startswith("numeric"):
            return _are_close(left, right, QUOTIENT_TOLERANCE)
        return _usual_spelling(left, type_name) == _usual_spelling(right, type_name)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _are_close(left: str, right: str, absolute: Decimal) -> bool:
    try:
        first, second = Decimal(left), Decimal(right)
    except InvalidOperation:
        return False
    if not (first.is_finite() and second.is_finite()):
        return str(first) == str(second)
    return abs(first - second) <= max(absolute, RELATIVE_TOLERANCE * abs(first))


def _usual_spelling(text: str, type_name: str) -> str:
    if type_name == "boolean":
        return BOOLEANS.get(text.lower(), text)
    if type_name.startswith("timestamp"):
        whole, _, fraction = re.sub(r"\+00(:00)?$", "", text).partition(".")
        return f"{whole.removesuffix(' 00:00:00')}.{fraction.rstrip('0')}"
    return text.rstrip() if type_name.startswith(("character(", "bpchar")) else text
