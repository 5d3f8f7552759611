"""What a kind of case provides, so that it can be run and shrunk."""

from collections.abc import Iterator
from typing import Protocol

from fuzz.oracle import Oracle


class Case(Protocol):
    def check(self, oracle: Oracle) -> None:
        """Creates the oracle's table and compares queries over it, the same ones at every call."""

    def simpler(self) -> Iterator["Case"]:
        """Smaller cases that may fail for the same reason, the smallest first."""
