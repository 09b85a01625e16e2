"""Repeats a page's figures in their columns, where liteparse has fused or scattered those.

In a bank statement, only its column tells a debit from a credit.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from liteparse import ParsedPage, WordBox

AMOUNT = re.compile(r"[-+(]?[$€£]?\d[\d.,']{0,20}[.,]\d\d\)?")
FIGURE = re.compile(r"[-+−(]?[$€£¥₹]? ?\d[\d.,' ]{0,24}[%$€£¥₹]?\)?")
WORD = re.compile(r"[^\W\d]{2}")
LEADER = re.compile(r"(\. ?){4}")
"""The dots that lead to a page number."""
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
    """Empty if the page's Markdown has its figures in cells of their own."""
    read = {cell.strip(" *") for cell in page.markdown.split("|")}
    lines = _lines(page)
    rows = {
        number: figures
        for number, line in enumerate(lines)
        if len(line) > 1 and (figures := _figures(line))
    }
    neighbours = (rows[a] + rows[b] for a, b in pairwise(rows) if b - a <= ROWS_APART)
    if all(read.issuperset(cell.text for cell in both) for both in filter(_is_table, neighbours)):
        return ""
    near = {above for number in rows for above in range(number - ROWS_APART, number + 1)}
    shown = [line for n, line in enumerate(lines) if n in near and len(line) > 1]
    margin = min(line[0].left for line in shown)
    layout = "\n".join(_laid_out(line, margin) for line in shown)
    return f"[The rows above that hold figures, in their columns:]\n```\n{layout}\n```"


def _figures(line: list[Cell]) -> list[Cell]:
    """Of a line that also has words. A plain number at its start only numbers the line."""
    if not any(WORD.search(cell.text) for cell in line):
        return []
    is_index = any(LEADER.search(cell.text) for cell in line)
    return [
        cell
        for n, cell in enumerate(line)
        if (FIGURE if n and not is_index else AMOUNT).fullmatch(cell.text)
    ]


def _is_table(figures: list[Cell]) -> bool:
    """Plain numbers in a single column, as in a table of contents, cannot be mixed up."""
    has_columns = max(cell.left for cell in figures) > min(cell.right for cell in figures)
    return has_columns or any(AMOUNT.fullmatch(cell.text) for cell in figures)


def _lines(page: ParsedPage) -> list[list[Cell]]:
    words = [word for item in page.text_items for word in item.words or ()]
    rows: list[list[WordBox]] = []
    for word in sorted(words, key=lambda word: word.y):
        if not rows or word.y - rows[-1][0].y > word.height / 2:
            rows.append([])
        rows[-1].append(word)
    lines = [_cells(row, set()) for row in rows]
    edges = {edge for line in lines for cell in _figures(line) for edge in _edges(*cell[1:])}
    return [_cells(row, edges) for row in rows] if edges else lines


def _edges(left: float, right: float) -> set[tuple[str, int]]:
    return {("left", round(left)), ("right", round(right))}


def _cells(row: list[WordBox], edges: set[tuple[str, int]]) -> list[Cell]:
    """A figure that lines up with others at `edges` is a cell, however near the text before it."""
    cells: list[Cell] = []
    for word in sorted(row, key=lambda word: word.x):
        right = word.x + word.width
        is_near = cells and word.x - cells[-1].right < word.height * CELL_GAP
        is_in_column = edges and FIGURE.fullmatch(word.text) and edges & _edges(word.x, right)
        # The spaces in 1 200 and $ 5 do not part columns.
        if is_near and not (is_in_column and WORD.search(cells[-1].text)):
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
