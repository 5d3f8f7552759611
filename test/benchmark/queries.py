"""Reading and choosing named queries."""

import fnmatch
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def named_queries(path: Path) -> dict[str, str]:
    """Each query follows a comment line with its name, and ends a line with its semicolon."""
    text = path.read_text(encoding="utf-8")
    return dict(re.findall(r"^-- (\w+)\n(.*?);$", text, re.MULTILINE | re.DOTALL))


def select(queries: Mapping[str, str], words: Sequence[str]) -> dict[str, str]:
    """Each word is a name or a pattern, or several with commas between."""
    patterns = [pattern for word in words for pattern in word.split(",")]
    for pattern in patterns:
        if not fnmatch.filter(queries, pattern):
            sys.exit(f"no query matches {pattern}; there are: {' '.join(queries)}")
    return {
        name: query
        for name, query in queries.items()
        if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
    }


def tables_named(queries: Iterable[str], tables: Iterable[str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(queries).lower()))
    return [table for table in tables if table in words]
