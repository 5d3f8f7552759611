"""What every engine provides, and timing a query on one."""

import contextlib
import math
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from harness.session import Rows


class QueryError(Exception):
    pass


class QueryTimeoutError(QueryError):
    pass


class Engine(Protocol):
    """Both methods raise QueryError."""

    def rows(self, query: str) -> Rows: ...

    def timed(self, query: str) -> tuple[Rows | None, float]:
        """The rows, unless reading them would have distorted the time, and the milliseconds."""


@dataclass
class Timing:
    """Milliseconds, and each distinct answer. A run that timed out counts as the timeout."""

    runs: list[float] = field(default_factory=list)
    answers: list[Rows] = field(default_factory=list)
    timed_out: bool = False
    error: str = ""

    @property
    def first(self) -> float:
        return self.runs[0] if self.runs else math.nan

    @property
    def warm(self) -> float:
        if self.error:
            return math.nan
        return self.runs[-1] if self.timed_out else statistics.median(self.runs[1:] or self.runs)


def measure(
    engine: Engine, query: str, runs: int, timeout: float, warm_up: Callable[[], None] | None = None
) -> Timing:
    """Times the first run, calls `warm_up`, and times `runs` more."""
    timing = Timing()
    try:
        for run in range(1 + runs):
            rows, milliseconds = engine.timed(query)
            timing.runs.append(milliseconds)
            if rows is not None and rows not in timing.answers:
                timing.answers.append(rows)
            if run == 0 and warm_up:
                warm_up()
        timing.answers = timing.answers or [engine.rows(query)]
    except QueryTimeoutError:
        timing.runs.append(1000 * timeout)
        timing.timed_out = True
    except QueryError as error:
        timing.error = str(error).strip().splitlines()[0]
    return timing


def milliseconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


@contextlib.contextmanager
def guarded(timeout: float, cancel: Callable[[], None], errors: type[Exception]) -> Iterator[None]:
    """Cancels a peer's query after `timeout` seconds, unless that is 0. Translates its errors."""
    started = time.monotonic()
    timer = threading.Timer(timeout, cancel)
    if timeout:
        timer.start()
    try:
        yield
    except errors as error:
        timed_out = timeout and time.monotonic() - started >= timeout
        raise (QueryTimeoutError if timed_out else QueryError)(str(error)) from error
    finally:
        timer.cancel()
