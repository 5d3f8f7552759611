"""Cases that filter one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.conditions import Condition, draw_condition
from fuzz.expressions import draw_expression
from fuzz.oracle import TABLE, Oracle
from fuzz.survey import Findings, can_be_planned, survey
from fuzz.table import ROWS
from fuzz.values import ZONES

PACKED_CONDITIONS = 16
JOINED_CONDITIONS = 3
# Raising rows of each condition that are compared one by one.
PACKED_ERRORS = 3
JOINED_ERRORS = 10

# Ranges of Findings.error_column.
_Rows = tuple[int, int]
_SAFE_ROWS = (0, 0)
_RAISING_ROWS = (1, ROWS)


@dataclass(frozen=True)
class _Filter:
    """A condition that has been surveyed, behind a guard that picks the rows that reach it."""

    condition: Condition
    findings: Findings
    operands: Sequence[str]

    def sql(self, turn: int = 0, rows: _Rows = _SAFE_ROWS) -> str:
        test = self.condition.sql(self.operands[turn % len(self.operands)])
        if not self.findings.raising_rows:
            return test
        guard = f"{self.findings.error_column} BETWEEN {rows[0]} AND {rows[1]}"
        return f"CASE WHEN {guard} THEN {test} END"


def _query(condition: str) -> str:
    return f"SELECT ARRAY(SELECT id FROM {TABLE} r WHERE {condition})"


@dataclass(frozen=True)
class Scan:
    """Packed conditions are branches of one CASE, so that one kernel tests each separately.

    Otherwise they are joined by AND, which is what brings stages and skipped segments into play.
    """

    conditions: Sequence[Condition]
    is_packed: bool
    zone: str
    rows: str

    def check(self, oracle: Oracle) -> None:
        oracle.configure({"timezone": self.zone})
        filters = self._offloaded_filters(oracle)
        if self.is_packed or len(filters) == 1:
            for chosen in filters:
                _check_branch(oracle, filters, chosen)
        elif filters:
            _check_conjunction(oracle, filters)
        oracle.tally.offloaded |= {each.condition.expression.sql() for each in filters}

    def simpler(self) -> Iterator["Scan"]:
        if len(self.conditions) > 1:
            for condition in self.conditions:
                yield replace(self, conditions=[condition], is_packed=False)
            for index in range(len(self.conditions)):
                rest = [*self.conditions[:index], *self.conditions[index + 1 :]]
                yield replace(self, conditions=rest)
            return
        [condition] = self.conditions
        for part in condition.expression.descendants():
            if part.columns() and not part.column:
                yield replace(self, conditions=[draw_condition(Random(condition.seed), part)])
        for expression in condition.expression.simpler():
            yield replace(self, conditions=[replace(condition, expression=expression)])

    def _offloaded_filters(self, oracle: Oracle) -> list[_Filter]:
        conditions = [each for each in self.conditions if can_be_planned(oracle, each.expression)]
        if not conditions:
            return []
        filters = []
        surveyed = survey(oracle, [each.expression for each in conditions], self.rows)
        for condition, findings in zip(conditions, surveyed, strict=True):
            operands = condition.operands(findings.value_column, findings.samples)
            candidate = _Filter(condition, findings, operands)
            if oracle.is_offloaded(_query(candidate.sql())):
                filters.append(candidate)
            else:
                oracle.tally.declined.add(condition.expression.sql())
        # Together they may pass the limit on a kernel's size.
        while filters and not oracle.is_offloaded(_query(self._together(filters))):
            filters.pop()
        return filters

    def _together(self, filters: Sequence[_Filter]) -> str:
        if self.is_packed:
            return _packed(filters, filters[0], filters[0].sql())
        return " AND ".join(each.sql() for each in filters)


def draw_scan(random: Random, collations: Sequence[str]) -> Scan:
    is_packed = random.random() < 0.75
    count = PACKED_CONDITIONS if is_packed else JOINED_CONDITIONS
    conditions = [draw_condition(random, draw_expression(random, collations)) for _ in range(count)]
    # Few rows have narrower ranges and fewer distinct values, and so are stored differently.
    first = random.randint(1, ROWS - 300)
    few = f"id BETWEEN {first} AND {first + random.randrange(300)}"
    return Scan(conditions, is_packed, random.choice(ZONES), random.choice([*5 * ["true"], few]))


def _packed(filters: Sequence[_Filter], chosen: _Filter, test: str) -> str:
    if len(filters) == 1:
        return test
    branches = (
        f"WHEN {index} THEN {test if each is chosen else each.sql()}"
        for index, each in enumerate(filters)
    )
    # The column keeps the planner from dropping the other branches.
    return f"CASE id * 0 + {filters.index(chosen)} {' '.join(branches)} END"


def _check_branch(oracle: Oracle, filters: Sequence[_Filter], chosen: _Filter) -> None:
    def where(turn: int = 0, rows: _Rows = _SAFE_ROWS) -> str:
        return _packed(filters, chosen, chosen.sql(turn, rows))

    for turn in range(len(chosen.operands)):
        oracle.compare(_query(where(turn)))
    raising = chosen.findings.raising_rows
    if (rechecks := oracle.count_rechecks(_query(where()))) is not None:
        oracle.tally.counts.update(rows=chosen.findings.rows - len(raising), rechecks=rechecks)
    if not raising:
        return
    # A query shows only its first error. But if the device hands back every raising row, which
    # never() keeps from failing, then a few stand for all.
    handed_back = oracle.count_rechecks(_query(f"never(id) AND {where(rows=_RAISING_ROWS)}"))
    for row in raising[:PACKED_ERRORS] if handed_back == len(raising) else raising:
        oracle.compare(_query(where(rows=(row, row))))


def _check_conjunction(oracle: Oracle, filters: Sequence[_Filter]) -> None:
    for turn in range(max(len(each.operands) for each in filters)):
        oracle.compare(_query(" AND ".join(each.sql(turn) for each in filters)))
    # Whether a row raises now depends on the conditions that stock evaluates first.
    raising = {row for each in filters for row in each.findings.raising_rows[:JOINED_ERRORS]}
    for row in sorted(raising):
        tests = (
            each.sql(rows=(row, row) if row in each.findings.raising_rows else _SAFE_ROWS)
            for each in filters
        )
        oracle.compare(_query(" AND ".join(tests)))
