"""Which plans count as whole."""

import unittest

from harness.whole import Node, summarize

TABLE_ROWS = 100_000


def host(rows: int, *children: Node, loops: int = 1, removed: int = 0) -> Node:
    counts = {"Actual Rows": rows, "Actual Loops": loops, "Rows Removed by Filter": removed}
    return {"Node Type": "Result", "Plans": list(children), **counts}


def device(rows: int, *children: Node) -> Node:
    return host(rows, *children) | {"Device": "cpu0"}


class Whole(unittest.TestCase):
    def test_whole(self) -> None:
        for plan in [
            device(5, device(TABLE_ROWS)),
            device(5, host(TABLE_ROWS, loops=0)),
            host(5, device(105)),
            host(TABLE_ROWS, device(TABLE_ROWS)),
        ]:
            self.assertTrue(summarize(plan, TABLE_ROWS).is_whole, plan)

    def test_not_whole(self) -> None:
        for plan in [
            host(5, device(106)),
            host(5, removed=101),
            device(5, host(1, loops=106)),
            device(5, host(TABLE_ROWS)) | {"Fallback": "the kernel is being built"},
            device(5) | {"Rows Evaluated Without Device": TABLE_ROWS},
        ]:
            self.assertFalse(summarize(plan, TABLE_ROWS).is_whole, plan)
