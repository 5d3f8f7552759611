"""One connection that stays open, driven through psql so that no client library is needed."""

import contextlib
import csv
import re
import subprocess
import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

Rows = list[list[str]]

NULL = r"\N"
PSQL = ["psql", "--no-psqlrc", "--quiet", "--set=VERBOSITY=verbose"]


class Column(NamedTuple):
    name: str
    type: str


@dataclass(frozen=True)
class Message:
    """An error, warning or notice from the server."""

    severity: str
    sqlstate: str
    text: str
    detail: str
    hint: str


class SqlError(Exception):
    def __init__(self, message: Message) -> None:
        super().__init__(f"{message.sqlstate}: {message.text} {message.detail}".strip())
        self.message = message


def parse_messages(output: str) -> list[Message]:
    """Picks the server's messages out of what psql printed."""

    def field(name: str, text: str) -> str:
        match = re.search(rf"^{name}:  (.*?)(?=^[A-Z ]+:  |\Z)", text, re.MULTILINE | re.DOTALL)
        return match[1].strip() if match else ""

    parts = re.split(r"\b([A-Z]+):  ([0-9A-Z]{5}): (.*)", output)[1:]
    return [
        Message(severity, sqlstate, text, field("DETAIL", rest), field("HINT", rest))
        for severity, sqlstate, text, rest in (parts[i : i + 4] for i in range(0, len(parts), 4))
    ]


class Session:
    """After each call, `messages` holds what the server said during it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.messages: list[Message] = []
        self._end_marker = uuid.uuid4().hex
        with contextlib.ExitStack() as resources:
            # A file, since a full pipe would block psql while we wait for its other output.
            writer = resources.enter_context(tempfile.NamedTemporaryFile())
            self._stderr = resources.enter_context(Path(writer.name).open(encoding="utf-8"))
            self._psql = resources.enter_context(
                subprocess.Popen(
                    [*PSQL, "--csv", "--tuples-only", f"--pset=null={NULL}"],
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=writer,
                    encoding="utf-8",
                )
            )
            # A connection that is still starting has a snapshot, which holds back others' VACUUM.
            self._exchange("")
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._psql.terminate()
        with contextlib.suppress(BrokenPipeError):
            self._resources.close()

    def execute(self, sql: str) -> Rows:
        """Runs every statement and returns their rows, or raises the first error among them."""
        return _parse_rows(self._exchange(f"{sql}\n;"))

    def value(self, sql: str) -> str:
        [[only]] = self.execute(sql)
        return only

    def describe(self, query: str) -> list[Column]:
        """The columns of a query, which is not run."""
        return [Column(*row) for row in _parse_rows(self._exchange(f"{query}\n\\gdesc"))]

    def timed(self, query: str) -> tuple[Rows, float]:
        """The rows, and the milliseconds that the client waited for them."""
        *lines, timing = self._exchange(f"\\timing on\n{query.rstrip(';')};\n\\timing off")
        return _parse_rows(lines), float(timing.split()[1])

    def _exchange(self, script: str) -> list[str]:
        assert self._psql.stdin and self._psql.stdout
        with contextlib.suppress(BrokenPipeError):
            self._psql.stdin.write(f"{script}\n\\echo {self._end_marker}\n")
            self._psql.stdin.flush()
        lines = []
        while (line := self._psql.stdout.readline()) not in ("", f"{self._end_marker}\n"):
            lines.append(line)

        stderr = self._stderr.read()
        self.messages = parse_messages(stderr)
        for message in self.messages:
            if message.severity in ("ERROR", "FATAL", "PANIC"):
                raise SqlError(message)
        if not line or (stderr and not self.messages):
            raise RuntimeError(f"psql failed: {stderr}")
        return lines


# A large plan in JSON is one field.
csv.field_size_limit(1 << 30)


def _parse_rows(lines: list[str]) -> Rows:
    # A lone empty string prints as an empty line.
    return [row or [""] for row in csv.reader(lines)]
