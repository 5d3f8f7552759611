"""The table of results, printed a row at a time."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

Times = Mapping[str, float]

LEGEND = {
    "J": "faster with JIT, which the offloaded runs then use too",
    "S": "not offloaded",
    "T": "timed out, and counted as the timeout",
    "E": "failed, and left out of the means",
    "!": "the answer differs from stock's, or without that from the first peer's",
    "?": "the answer was not checked",
}
MEANS = "geometric mean"


class Report:
    """Times of the baselines, then of each contender with its speed-up over every baseline.

    A time that is missing is NaN. The mean of a ratio is over the queries that have both times.
    """

    def __init__(
        self,
        baselines: Sequence[str],
        contenders: Sequence[str],
        heading: str = "query",
        label_width: int = 16,
        with_first_runs: bool = False,
    ) -> None:
        self._label_width = label_width
        self._baselines = baselines
        self._contenders = contenders
        self._with_first_runs = with_first_runs
        self.rows: dict[str, Times] = {}
        self._first_runs: dict[str, Times] = {}
        self._marks_used: set[str] = set()
        self._headings = [f"{name} ms" for name in baselines]
        for name in contenders:
            self._headings += ["first ms"] if with_first_runs else []
            self._headings += [f"{name} ms", *(f"vs {baseline}" for baseline in baselines)]
        # Room for a time of five digits.
        self._headings = [text.rjust(8) for text in self._headings]
        self._print(heading, [(text, "") for text in self._headings])

    def add(
        self,
        query: str,
        milliseconds: Times,
        marks: Mapping[str, str],
        note: str = "",
        first_runs: Times | None = None,
    ) -> None:
        self.rows[query] = milliseconds
        self._first_runs[query] = first_runs or {}
        self._marks_used.update(*marks.values())
        self._print_means(query, [query], marks, note)

    def finish(self) -> None:
        queries = list(self.rows)
        self._print_means(MEANS, queries, {}, "")
        self.rows[MEANS] = {
            name: _mean(self.rows[query][name] for query in queries)
            for name in (*self._baselines, *self._contenders)
        }
        self.print_legend()

    def print_legend(self) -> None:
        for mark, meaning in LEGEND.items():
            if mark in self._marks_used:
                print(f"  {mark}  {meaning}")

    def summary(self, contender: str) -> str:
        """A line for each baseline, with the mean speed-ups and the least."""
        lines = ""
        for baseline in self._baselines:
            theirs = {query: self.rows[query][baseline] for query in self._first_runs}
            first = _mean(time / self._first_runs[q][contender] for q, time in theirs.items())
            warm = {query: time / self.rows[query][contender] for query, time in theirs.items()}
            if known := [query for query in warm if math.isfinite(warm[query])]:
                least = min(known, key=warm.__getitem__)
                lines += (
                    f"\n  against {baseline}: first run {first:.2f}x, warm "
                    f"{_mean(warm.values()):.2f}x, least {warm[least]:.2f}x on query {least}"
                )
        return lines

    def _print_means(
        self, label: str, queries: Sequence[str], marks: Mapping[str, str], note: str
    ) -> None:
        rows = [self.rows[query] for query in queries]
        cells = []
        for name in (*self._baselines, *self._contenders):
            is_contender = name in self._contenders
            if is_contender and self._with_first_runs:
                cells.append((_time(_mean(self._first_runs[q][name] for q in queries)), ""))
            cells.append((_time(_mean(row[name] for row in rows)), marks.get(name, "")))
            for baseline in self._baselines if is_contender else []:
                ratio = _mean(row[baseline] / row[name] for row in rows)
                cells.append(("-" if math.isnan(ratio) else f"{ratio:.2f}x", ""))
        self._print(label, cells, note)

    def _print(self, label: str, cells: Sequence[tuple[str, str]], note: str = "") -> None:
        columns = (
            f"{text:>{len(heading)}} {marks:2}"
            for (text, marks), heading in zip(cells, self._headings, strict=True)
        )
        print(f"{label:{self._label_width}}{''.join(columns)}{note}".rstrip(), flush=True)


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if math.isfinite(value)]
    return statistics.geometric_mean(known) if known else math.nan


def _time(milliseconds: float) -> str:
    return "-" if math.isnan(milliseconds) else f"{milliseconds:.{2 if milliseconds < 10 else 1}f}"
