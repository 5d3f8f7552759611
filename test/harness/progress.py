"""Shows how far a long activity has come. As a program, it shows that for Ninja's output."""

import sys
import time


class Progress:
    """Writes to stderr: in place on a terminal, else a line for each quarter."""

    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._started = time.monotonic()
        self._quarters = 0

    def show(self, done: int, total: int) -> None:
        seconds = time.monotonic() - self._started
        line = f"{self._activity}: {done / total:.0%}, {seconds:.0f} s"
        quarters = 4 * done // total
        if sys.stderr.isatty():
            print(f"\r{line}", end="\n" if done == total else "", file=sys.stderr)
        elif quarters > self._quarters and (seconds > 1 or done == total):
            print(line, file=sys.stderr)
        self._quarters = quarters


def follow_ninja() -> None:
    """NINJA_STATUS must be 'step %f %t '."""
    progress = Progress("building pg_offload")
    for line in sys.stdin:
        match line.split():
            case ["step", done, total, *_] if done != "0":
                progress.show(int(done), int(total))


if __name__ == "__main__":
    follow_ninja()
