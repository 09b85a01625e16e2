"""A document as a rich message, in which tables and formulas are Telegram's own. Pure.

It is built from blocks, since Telegram's markup could embed a picture from any address.
"""

from collections import deque
from typing import Any

from chatlane.platforms.telegram.formatting import can_link, chunks_of
from chatlane.text import Document, Formula, Span, Table

MAX_COLUMNS = 20
MAX_BLOCKS = 450
"""Of Telegram's 500, among which a table's rows count."""
_TYPES = {"strike": "strikethrough", "link": "url"}

Json = dict[str, Any]
Stretch = Span | Formula | Table


def rich_chunks_of(document: Document) -> list[Document]:
    """One rich message if the document has a table or a formula, and otherwise ordinary ones."""
    tables = [figure for figure in document.figures if isinstance(figure, Table)]
    blocks = document.text.count("\n\n") + sum(len(table.rows) for table in tables)
    fits = blocks <= MAX_BLOCKS and all(len(table.alignments) <= MAX_COLUMNS for table in tables)
    return [document.unlink(can_link)] if document.figures and fits else chunks_of(document)


def rich_message(document: Document, footer: str) -> Json:
    blocks = _blocks(document.text, 0, len(document.text), _stretches(document))
    if footer:
        blocks.append({"type": "paragraph", "text": footer})
    # Without detection an @name notifies nobody.
    return {"blocks": blocks, "skip_entity_detection": True}


def _stretches(document: Document) -> deque[Stretch]:
    found: list[Stretch] = [*document.spans, *document.figures]
    found.sort(key=lambda stretch: (stretch.start, -stretch.end, not isinstance(stretch, Table)))
    return deque(found)


def _blocks(text: str, start: int, end: int, stretches: deque[Stretch]) -> list[Json]:
    """Takes the stretches that lie inside from the front of `stretches`, like `_inline`."""
    blocks: list[Json] = []
    inline: deque[Stretch] = deque()

    def add_paragraphs(stop: int) -> None:
        position = start
        for paragraph in text[start:stop].split("\n\n"):
            first = position + len(paragraph) - len(paragraph.lstrip("\n"))
            if words := paragraph.strip("\n"):
                blocks.append(
                    {"type": "paragraph", "text": _inline(text, first, first + len(words), inline)}
                )
            position += len(paragraph) + 2

    while stretches and stretches[0].start < end:
        stretch = stretches.popleft()
        is_styled = bool(inline) and inline[-1].end > stretch.start
        if not is_styled and (block := _block(text, stretch, stretches)):
            add_paragraphs(stretch.start)
            blocks.append(block)
            start = stretch.end
        else:
            inline.append(stretch)
    add_paragraphs(end)
    return blocks


def _block(text: str, stretch: Stretch, stretches: deque[Stretch]) -> Json | None:
    match stretch:
        case Table():
            while stretches and stretches[0].start < stretch.end:
                stretches.popleft()
            return {"type": "table", "cells": _cells(stretch), "is_bordered": True}
        case Formula(is_block=True):
            return {"type": "mathematical_expression", "expression": stretch.latex}
        case Span(style="pre"):
            language = {"language": stretch.detail} if stretch.detail else {}
            return {"type": "pre", "text": text[stretch.start : stretch.end], **language}
        case Span(style="quote"):
            inside = _blocks(text, stretch.start, stretch.end, stretches)
            return {"type": "blockquote", "blocks": inside}
    return None


def _cells(table: Table) -> list[list[Json]]:
    def cell(content: Document, align: str, is_header: bool) -> Json:
        content = content.unlink(can_link)
        text = _inline(content.text, 0, len(content.text), _stretches(content))
        return {"text": text or " ", "align": align, "valign": "top", "is_header": is_header}

    return [
        [
            cell(content, align, number == 0)
            for content, align in zip(row, table.alignments, strict=True)
        ]
        for number, row in enumerate(table.rows)
    ]


def _inline(text: str, start: int, end: int, stretches: deque[Stretch]) -> list[str | Json]:
    pieces: list[str | Json] = []
    while stretches and stretches[0].start < end:
        stretch = stretches.popleft()
        pieces.append(text[start : stretch.start])
        if isinstance(stretch, Formula):
            pieces.append({"type": "mathematical_expression", "expression": stretch.latex})
        elif isinstance(stretch, Span):
            inside = _inline(text, stretch.start, min(stretch.end, end), stretches)
            url = {"url": stretch.detail} if stretch.style == "link" else {}
            pieces.append({"type": _TYPES.get(stretch.style, stretch.style), "text": inside, **url})
        start = stretch.end
    return [piece for piece in (*pieces, text[start:end]) if piece]
