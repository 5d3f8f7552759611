"""Speed-ups over stock PostgreSQL, as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

COLOURS = ["#e69f00", "#0072b2", "#009e73", "#cc79a7"]
LEFT, TOP, WIDTH, BAR = 130, 60, 560, 13


def draw(title: str, contenders: Sequence[str], rows: Mapping[str, Mapping[str, float]]) -> str:
    """`rows` has each query's times. Bars start at stock's speed, on a logarithmic scale."""
    ratios = [[times["stock"] / times[name] for name in contenders] for times in rows.values()]
    decades = max(1, math.ceil(math.log10(max(map(max, ratios)))))
    pitch = BAR * len(contenders) + 9
    bottom = TOP + pitch * len(rows)

    def place(ratio: float) -> float:
        return LEFT + WIDTH * math.log10(ratio) / decades

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    def bar(start: float, end: float, y: float, colour: str) -> str:
        size = f'width="{abs(end - start):.0f}" height="{BAR - 1}"'
        return f'<rect x="{min(start, end):.0f}" y="{y:.0f}" {size} fill="{colour}"/>'

    parts = [text(10, 20, title)]
    for index, name in enumerate(contenders):
        x = LEFT + 170 * index
        parts += [bar(x, x + BAR, 32, COLOURS[index % len(COLOURS)]), text(x + 18, 43, name)]
    for power in range(decades + 1):
        grid = f'<path d="M{place(10**power):.0f} {TOP - 5}V{bottom}" stroke="#bbb"/>'
        parts += [grid, text(place(10**power), bottom + 15, f"{10**power}x", "middle")]
    for row, (query, own) in enumerate(zip(rows, ratios, strict=True)):
        parts.append(text(LEFT - 8, TOP + pitch * (row + 0.5), query, "end"))
        for index, ratio in enumerate(own):
            y = TOP + pitch * row + BAR * index
            parts.append(bar(LEFT, place(ratio), y, COLOURS[index % len(COLOURS)]))
            parts.append(
                text(max(LEFT, place(ratio)) + 4, y + 10, f"{ratio:.{1 if ratio < 10 else 0}f}x")
            )
    size = f'width="{LEFT + WIDTH + 50}" height="{bottom + 25}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
