"""Counts what has been compared, and how much of it a device ran."""

from collections import Counter
from dataclasses import dataclass, field

# Many sets of rows have a NaN or an extreme among their keys, and the others test the window.
_ODD_WINDOW = "a window has a value that the device cannot hold"


@dataclass
class Tally:
    # Expressions.
    offloaded: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    # Why queries fell back although they raise no error, and the shortest query for each reason.
    fallbacks: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, other: "Tally") -> None:
        self.offloaded |= other.offloaded
        self.declined |= other.declined
        self.counts += other.counts
        for reason, count in other.fallbacks.items():
            self.add_fallback(reason, other.examples[reason], count)

    def add_fallback(self, reason: str, query: str, count: int = 1) -> None:
        self.fallbacks[reason] += count
        self.examples[reason] = min(query, self.examples.get(reason, query), key=len)

    def shortfalls(self) -> list[str]:
        """The ways in which too little ran on a device for the comparisons to mean much."""
        counts = self.counts
        checks = {
            "most expressions are not offloaded": len(self.declined) > 100 + len(self.offloaded),
            "most plans are not offloaded": counts["plans"] > 3 + 2 * counts["offloaded plans"],
            "over a tenth of the queries fall back": (
                counts["fell back"] - self.fallbacks[_ODD_WINDOW] > 10 + counts["comparisons"] / 10
            ),
        }
        return [text for text, is_so in checks.items() if is_so]

    def summary(self) -> str:
        counts = self.counts
        reasons = "; ".join(f"{count}: {reason}" for reason, count in self.fallbacks.most_common())
        return (
            f"{len(self.offloaded | self.declined)} distinct expressions, "
            f"{len(self.offloaded)} offloaded; "
            f"{counts['plans']} plans, {counts['offloaded plans']} offloaded, "
            f"{counts['whole plans']} of them in one piece; "
            f"{counts['comparisons']} comparisons, {counts['errors']} of errors, "
            f"{counts['empty']} of no rows, "
            f"{counts['fell back']} fell back{f' ({reasons})' if reasons else ''}; "
            f"{counts['rechecks'] / max(counts['rows'], 1):.1%} of rows rechecked"
        )
