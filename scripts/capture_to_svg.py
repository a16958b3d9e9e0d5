"""Draws a terminal's screen: tmux capture-pane -pe | python3 capture_to_svg.py > screen.svg"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from html import escape

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 14
PLAIN = "#d8dee9"
COLOURS = {31: "#ff7b72", 32: "#6fdd8b", 33: "#f2cc60", 36: "#56c8dd", 39: PLAIN}
BLOCKS = "▁▂▃▄▅▆▇█"


def shapes(text: str, column: int, row: int, style: str) -> Iterator[str]:
    """Blocks are rectangles and each word has its width, so that any font keeps the grid."""
    for part in re.finditer(rf"([{BLOCKS}│])\1*|[^ {BLOCKS}│]+", text):
        x = MARGIN + CELL_WIDTH * (column + part.start())
        bottom = MARGIN + CELL_HEIGHT * (row + 1)
        width, height = CELL_WIDTH * len(part[0]), float(CELL_HEIGHT)
        if not part[1]:
            word = escape(part[0])
            yield f'<text x="{x}" y="{bottom - 4}" textLength="{width}" {style}>{word}</text>'
            continue
        if part[1] == "│":
            x, width = x + CELL_WIDTH // 2, 1
        else:
            height *= (BLOCKS.index(part[1]) + 1) / 8
        yield f'<rect x="{x}" y="{bottom - height:g}" width="{width}" height="{height:g}" {style}/>'


def svg_of(capture: str) -> str:
    lines = capture.splitlines()
    colour, emphasis, columns = PLAIN, "", 0
    body: list[str] = []
    for row, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            for code in [] if text else [int(code or 0) for code in codes.split(";")]:
                colour = PLAIN if code == 0 else COLOURS.get(code, colour)
                emphasis = {0: "", 1: ' font-weight="bold"', 2: ' opacity=".55"'}.get(
                    code, emphasis
                )
            body += shapes(text, column, row, f'fill="{colour}"{emphasis}')
            column += len(text)
        columns = max(columns, column)
    width, height = 2 * MARGIN + CELL_WIDTH * columns, 2 * MARGIN + CELL_HEIGHT * len(lines)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges" font-size="15" '
        'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">'
        f'<rect width="100%" height="100%" fill="#14181f"/>{"".join(body)}</svg>'
    )


if __name__ == "__main__":
    print(svg_of(sys.stdin.buffer.read().decode()))
