"""A piece of SQL as a tree, any part of which can be replaced by a simpler one of its kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

# Every relation has these columns, so that any can stand in for any other. The first three are
# small integers, `k` has the case's key type, and `v` is a number that may be hard to add up.
COLUMNS = ("id", "a", "b", "k", "v")

# What a node of each kind can always be replaced by.
_SIMPLEST = {
    "relation": ["t1", "t2"],
    "condition": ["true"],
    "integer": ["1"],
    "number": ["1"],
    "optional": [""],
}


@dataclass(frozen=True)
class Node:
    kind: str
    parts: Sequence["Node | str"]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def children(self) -> Iterator["Node"]:
        return (part for part in self.parts if isinstance(part, Node))

    def descendants(self) -> Iterator["Node"]:
        for child in self.children():
            yield child
            yield from child.descendants()

    def simpler(self) -> Iterator["Node"]:
        """Some refer to a table that is gone, which stock rejects before a kernel is built."""
        if self.kind in _SIMPLEST and any(self.children()):
            yield from (Node(self.kind, [text]) for text in _SIMPLEST[self.kind])
            yield from (each for each in self.descendants() if each.kind == self.kind)
        for index, part in enumerate(self.parts):
            for other in part.simpler() if isinstance(part, Node) else ():
                yield replace(self, parts=[*self.parts[:index], other, *self.parts[index + 1 :]])


def fill(kind: str, template: str, *arguments: Node | str) -> Node:
    """Puts the arguments in the places of the template's `{}`."""
    first, *texts = template.split("{}")
    pairs = zip(arguments, texts, strict=True)
    return Node(kind, [first, *(part for pair in pairs for part in pair)])


def listed(nodes: Sequence[Node | str]) -> Node:
    return fill("list", ", ".join("{}" for _ in nodes), *nodes)


def row(values: Sequence[Node | str]) -> Node:
    """A select list with a value for each of COLUMNS."""
    return fill("list", ", ".join(f"{{}} AS {name}" for name in COLUMNS), *values)
