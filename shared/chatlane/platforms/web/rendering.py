"""Turns a message into a tree, from which the page builds its elements. No HTML is ever sent."""

import asyncio
import re
from collections import deque
from collections.abc import Iterable

from chatlane.hosting import Line
from chatlane.platforms.parts import draft_of
from chatlane.text import Document, Span, Table, parse_markdown, with_spoilers

Node = str | dict[str, object]
"""Text, or a `style` with its `children`, or a table's `rows`."""

SAFE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
QUICK_CHARS = 5000


async def shown_lines(lines: Iterable[tuple[str, Line]]) -> list[dict[str, object]]:
    """A page of long replies takes a while, so other chats get their turn in between."""
    shown, chars = [], 0
    for position, line in lines:
        if chars > QUICK_CHARS:
            chars = 0
            await asyncio.sleep(0)
        shown.append(shown_line(position, line))
        chars += len(line.text)
    return shown


def shown_line(position: str, line: Line) -> dict[str, object]:
    return {
        "position": position,
        "id": line.message_id,
        "text": line.text,
        "nodes": nodes_of(line.text) if line.markdown else [line.text],
        "files": line.files,
        "buttons": line.buttons,
        "turn": line.turn,
        "problem": line.problem,
    }


def nodes_of(markdown: str) -> list[Node]:
    return _tree(parse_markdown(markdown))


def draft_nodes(markdown: str) -> list[Node]:
    return _tree(draft_of(markdown))


def _tree(document: Document) -> list[Node]:
    document = with_spoilers(document).unlink(lambda url: bool(SAFE_LINK.match(url)))
    tables = [figure for figure in document.figures if isinstance(figure, Table)]
    # A table comes before the spans of its text form, which it replaces.
    marks: list[Span | Table] = [*tables, *document.spans]
    marks.sort(key=lambda mark: mark.start)
    return _nodes(document.text, 0, len(document.text), deque(marks))


def _nodes(text: str, start: int, end: int, marks: deque[Span | Table]) -> list[Node]:
    nodes: list[Node] = []
    while marks and marks[0].start < end:
        mark = marks.popleft()
        if mark.start < start:
            continue
        nodes.append(text[start : mark.start])
        if isinstance(mark, Table):
            rows = [[_tree(cell) for cell in row] for row in mark.rows]
            nodes.append({"style": "table", "rows": rows, "alignments": mark.alignments})
        else:
            children = _nodes(text, mark.start, mark.end, marks)
            nodes.append({"style": mark.style, "detail": mark.detail, "children": children})
        start = mark.end
    return [node for node in (*nodes, text[start:end]) if node]
