"""Repeats a page's figures in their columns, where liteparse has fused or scattered those.

In a bank statement, only its column tells a debit from a credit.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from liteparse import ParsedPage, WordBox

AMOUNT = re.compile(r"[-+(]?[$€£]?\d[\d.,']{0,20}[.,]\d\d\)?")
WORD = re.compile(r"[^\W\d]{2}")
ROWS_APART = 3
"""So many lines above a row of figures may be its heading, or the rest of the row before."""
CELL_GAP = 0.45
"""In heights of the text. A space between words is narrower."""
POINTS_PER_CHARACTER = 4.5
MAX_INDENT = 300


class Cell(NamedTuple):
    text: str
    left: float
    right: float


def misread_rows(page: ParsedPage) -> str:
    """Empty if the page's Markdown has its amounts in cells of their own."""
    if not AMOUNT.search(page.text):
        return ""
    read = {cell.strip(" *") for cell in page.markdown.split("|")}
    lines = _lines(page)
    rows = {
        number: amounts
        for number, line in enumerate(lines)
        if (amounts := [cell.text for cell in line if AMOUNT.fullmatch(cell.text)])
        and any(WORD.search(cell.text) for cell in line)
    }
    neighbours = (pair for pair in pairwise(rows) if pair[1] - pair[0] <= ROWS_APART)
    if all(read.issuperset(rows[number]) for pair in neighbours for number in pair):
        return ""
    near = {above for number in rows for above in range(number - ROWS_APART, number + 1)}
    shown = [line for n, line in enumerate(lines) if n in near and len(line) > 1]
    margin = min(line[0].left for line in shown)
    layout = "\n".join(_laid_out(line, margin) for line in shown)
    return f"[The rows above that hold figures, in their columns:]\n```\n{layout}\n```"


def _lines(page: ParsedPage) -> list[list[Cell]]:
    words = [word for item in page.text_items for word in item.words or ()]
    rows: list[list[WordBox]] = []
    for word in sorted(words, key=lambda word: word.y):
        if not rows or word.y - rows[-1][0].y > word.height / 2:
            rows.append([])
        rows[-1].append(word)
    return [_cells(row) for row in rows]


def _cells(row: list[WordBox]) -> list[Cell]:
    cells: list[Cell] = []
    for word in sorted(row, key=lambda word: word.x):
        right = word.x + word.width
        if cells and word.x - cells[-1].right < word.height * CELL_GAP:
            cells[-1] = Cell(f"{cells[-1].text} {word.text}", cells[-1].left, right)
        else:
            cells.append(Cell(word.text, word.x, right))
    return cells


def _laid_out(line: list[Cell], margin: float) -> str:
    text = ""
    for cell in line:
        column = min(round((cell.left - margin) / POINTS_PER_CHARACTER), MAX_INDENT)
        text = (f"{text}  " if text else "").ljust(column) + cell.text
    return text
