"""The table of results, printed a row at a time."""

import statistics
from collections.abc import Mapping, Sequence

LEGEND = {
    "J": "faster with JIT, which the offloaded runs then use too",
    "H": "a condition stayed on the host",
    "S": "not offloaded",
    "!": "the answer differs from stock's",
}


class Report:
    """Times of the baselines, then of each contender with its speed-up over every baseline."""

    def __init__(
        self,
        baselines: Sequence[str],
        contenders: Sequence[str],
        heading: str = "query",
        label_width: int = 16,
    ) -> None:
        self._label_width = label_width
        self._baselines = baselines
        self._contenders = contenders
        self.rows: dict[str, Mapping[str, float]] = {}
        self._marks_used: set[str] = set()
        self._headings = [f"{name} ms" for name in baselines]
        for name in contenders:
            self._headings += [f"{name} ms", *(f"vs {baseline}" for baseline in baselines)]
        # Room for a time of five digits.
        self._headings = [text.rjust(8) for text in self._headings]
        self._print(heading, [(text, "") for text in self._headings])

    def add(
        self,
        query: str,
        milliseconds: Mapping[str, float],
        marks: Mapping[str, str],
        note: str = "",
    ) -> None:
        self.rows[query] = milliseconds
        self._marks_used.update(*marks.values())
        self._print_times(query, milliseconds, marks, note)

    def finish(self) -> None:
        means = {
            name: statistics.geometric_mean(row[name] for row in self.rows.values())
            for name in (*self._baselines, *self._contenders)
        }
        self.add("geometric mean", means, {})
        self.print_legend()

    def print_legend(self) -> None:
        for mark, meaning in LEGEND.items():
            if mark in self._marks_used:
                print(f"  {mark}  {meaning}")

    def _print_times(
        self, label: str, times: Mapping[str, float], marks: Mapping[str, str], note: str = ""
    ) -> None:
        cells = []
        for name in (*self._baselines, *self._contenders):
            cells.append((f"{times[name]:.{2 if times[name] < 10 else 1}f}", marks.get(name, "")))
            if name in self._contenders:
                cells += [(f"{times[base] / times[name]:.2f}x", "") for base in self._baselines]
        self._print(label, cells, note)

    def _print(self, label: str, cells: Sequence[tuple[str, str]], note: str = "") -> None:
        columns = (
            f"{text:>{len(heading)}} {marks:2}"
            for (text, marks), heading in zip(cells, self._headings, strict=True)
        )
        print(f"{label:{self._label_width}}{''.join(columns)}{note}".rstrip(), flush=True)
