"""Finds what stock makes of some expressions on each row, and stores that beside the row."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.conditions import Neighbours
from fuzz.expressions import Expression
from fuzz.oracle import TABLE, Oracle
from harness.session import SqlError

SAMPLES = 60
ERRORS = 3


@dataclass(frozen=True)
class Findings:
    value_column: str
    # The row's id if the expression raises an error there, and otherwise 0.
    error_column: str
    raising_rows: Sequence[int]
    rows: int
    samples: Sequence[Neighbours]


def can_be_planned(oracle: Oracle, expression: Expression) -> bool:
    """An error in folding constants, such as a bad pattern, would fail its neighbours too."""
    try:
        oracle.stock.execute(f"EXPLAIN SELECT {expression.sql()} FROM edges r")
    except SqlError as error:
        if not error.message.sqlstate.startswith("22"):
            error.add_note(f"A template is wrong: {expression.sql()}")
            raise
        return False
    return True


def survey_in_zone(
    oracle: Oracle, zone: str, candidates: Sequence[Expression]
) -> tuple[list[Expression], list[Findings]]:
    """Sets the time zone, and surveys over all rows the candidates that can be planned."""
    oracle.configure({"timezone": zone})
    expressions = [each for each in candidates if can_be_planned(oracle, each)]
    return expressions, survey(oracle, expressions, "true") if expressions else []


def survey(oracle: Oracle, expressions: Sequence[Expression], rows: str) -> list[Findings]:
    """Creates the oracle's table from the rows of `edges` that meet the condition `rows`."""
    numbered = list(enumerate(expressions, 1))
    columns = ", ".join(["id", *sorted(set().union(*(e.columns() for e in expressions)))])
    outputs = ", ".join(f"value_{n} {e.type}, error_{n} int" for n, e in numbered)
    # Without its subqueries an expression needs no executor, which is several times faster.
    attempts = "".join(
        f"""
        BEGIN
          value_{n} := {expression.sql(parameters=False)};
          error_{n} := 0;
          IF r.id % 8 < 2 THEN value_{n} := nudge(value_{n}, r.id % 8 * 2 - 1); END IF;
        EXCEPTION WHEN OTHERS THEN
          value_{n} := NULL;
          error_{n} := r.id;
        END;"""
        for n, expression in numbered
    )
    oracle.stock.execute(f"""
        DROP FUNCTION IF EXISTS survey;
        CREATE FUNCTION survey() RETURNS TABLE (id int, {outputs}) LANGUAGE plpgsql AS $survey$
        #variable_conflict use_column
        DECLARE r record;
        BEGIN
          FOR r IN SELECT {columns} FROM edges WHERE {rows} LOOP
            id := r.id; {attempts}
            RETURN NEXT;
          END LOOP;
        END $survey$""")
    oracle.create_table(
        f"SELECT * FROM (SELECT {columns} FROM edges) e JOIN survey() USING (id) ORDER BY id"
    )
    return [_findings(oracle, f"value_{n}", f"error_{n}", e) for n, e in numbered]


def guards(surveyed: Sequence[Findings]) -> list[str]:
    """A condition for the rows that raise no error, then some that let through one that does."""
    raising = [each for each in surveyed if each.raising_rows]

    def guard(chosen: Findings | None = None, row: int = 0) -> str:
        tests = (f"{each.error_column} = {row if each is chosen else 0}" for each in raising)
        return " AND ".join(tests) or "true"

    return [guard(), *(guard(each, row) for each in raising for row in each.raising_rows[:ERRORS])]


def _findings(oracle: Oracle, value: str, error: str, expression: Expression) -> Findings:
    shuffled = f"hashint4(id + {len(expression.sql())})"
    [[rows, raising], *samples] = oracle.stock.execute(f"""
        SELECT count(*), array_to_string(
            ARRAY(SELECT id FROM {TABLE} WHERE {error} > 0 ORDER BY {shuffled}), ' ')
        FROM {TABLE};
        SELECT nudge(value, -1), value, nudge(value, 1)
        FROM (SELECT {value} FROM {TABLE} WHERE {value} IS NOT NULL
              ORDER BY {shuffled} LIMIT {SAMPLES}) chosen (value)""")
    return Findings(value, error, list(map(int, raising.split())), int(rows), samples)
