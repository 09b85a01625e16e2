"""A document as a rich text block: text plus styles, with no markup left to misread.

Nothing in a text element can mention anybody, and nothing in it needs escaping.
"""

import html
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from chatlane.platforms.links import WEB_ADDRESS, is_web_link
from chatlane.text import Document, Span, Table, split

MAX_CHARS = 4000
# Slack refuses blocks at about 13,000 characters, and does not say what it counts.
MAX_ENCODED_BYTES = 12_000
SUMMARY_CHARS = 500
MAX_ROWS, MAX_COLUMNS = 100, 20
_INLINE = frozenset({"bold", "italic", "strike", "code"})

Json = dict[str, Any]


class _Run(msgspec.Struct, gc=False):
    """A stretch of text in which no style starts or ends."""

    text: str
    styles: dict[str, str]
    """Each with its detail."""
    frame: list[Span]
    """The quote and the code block that it is in."""


def chunks_of(document: Document, max_chars: int = MAX_CHARS) -> list[Document]:
    return split(Document(document.text, document.spans).unlink(is_web_link), _fits, max_chars)


def chunks_with_tables(document: Document) -> list[Document]:
    """A message can end in one table of Slack's own, which is then its chunk's only figure."""
    document = document.unlink(is_web_link)
    chunks: list[Document] = []
    start = 0
    for table in document.figures:
        if isinstance(table, Table) and _can_show(table):
            *others, last = _trimmed_chunks(document.between(start, table.start)) or [Document("")]
            if _size([rich_text(last), _table(table)]) > MAX_ENCODED_BYTES:
                others, last = [*others, last], Document("")
            chunks += [*others, _ending_in(last, table, document.between(table.start, table.end))]
            start = table.end
    return chunks + _trimmed_chunks(document.between(start, len(document.text)))


def blocks_of(chunk: Document) -> list[Json]:
    for table in chunk.figures:
        if isinstance(table, Table):
            before = [rich_text(chunk.between(0, table.start))] if table.start else []
            return [*before, _table(table)]
    return [rich_text(chunk)]


def summary_of(chunk: Document) -> str:
    """For notifications. Slack does read mentions in it, so it is escaped."""
    return html.escape(chunk.text[:SUMMARY_CHARS], quote=False)


def rich_text(chunk: Document, *, links: bool = True) -> Json:
    """Without `links`, addresses are shown as code and labels as text."""
    groups = [(frame, list(runs)) for frame, runs in groupby(_runs(chunk), attrgetter("frame"))]
    sections = []
    for position, (frame, runs) in enumerate(groups):
        styles = [span.style for span in frame]
        if "pre" not in styles:
            # Each section starts a line by itself.
            if position > 0:
                runs[0].text = runs[0].text.removeprefix("\n")
            if position < len(groups) - 1:
                runs[-1].text = runs[-1].text.removesuffix("\n")
        if elements := [element for run in runs for element in _elements(run, links)]:
            sections.append(_section(styles) | {"elements": elements})
    return {"type": "rich_text", "elements": sections}


def _fits(chunk: Document) -> bool:
    return _size(rich_text(chunk)) <= MAX_ENCODED_BYTES


def _size(blocks: object) -> int:
    return len(msgspec.json.encode(blocks))


def _trimmed_chunks(document: Document) -> list[Document]:
    blank = len(document.text) - len(document.text.lstrip("\n"))
    return chunks_of(document.between(blank, len(document.text)))


def _can_show(table: Table) -> bool:
    is_small = len(table.rows) <= MAX_ROWS and len(table.alignments) <= MAX_COLUMNS
    return is_small and _size(_table(table)) <= MAX_ENCODED_BYTES


def _ending_in(chunk: Document, table: Table, as_text: Document) -> Document:
    """The table's text stays in the chunk, in case Slack turns the table down."""
    start = len(chunk.text)
    spans = (span.at(span.start + start, span.end + start) for span in as_text.spans)
    placed = replace(table, start=start, end=start + len(as_text.text))
    return Document(chunk.text + as_text.text, (*chunk.spans, *spans), (placed,))


def _table(table: Table) -> Json:
    def cell(content: Document) -> Json:
        if content.spans:
            return rich_text(content.unlink(is_web_link))
        return {"type": "raw_text", "text": content.text or " "}

    return {
        "type": "table",
        "rows": [list(map(cell, row)) for row in table.rows],
        "column_settings": [{"align": side, "is_wrapped": True} for side in table.alignments],
    }


def _runs(chunk: Document) -> Iterator[_Run]:
    spans = chunk.spans
    edges = sorted({0, len(chunk.text), *(s.start for s in spans), *(s.end for s in spans)})
    active: list[Span] = []
    upcoming = 0
    for start, end in pairwise(edges):
        # Spans nest, so the one that began last ends first.
        while active and active[-1].end <= start:
            active.pop()
        while upcoming < len(spans) and spans[upcoming].start == start:
            active.append(spans[upcoming])
            upcoming += 1
        run = _Run(chunk.text[start:end], {}, [])
        for span in active:
            run.styles[span.style] = span.detail
            if span.style in ("quote", "pre"):
                run.frame.append(span)
        yield run


def _section(styles: list[Any]) -> Json:
    if "pre" in styles:
        return {"type": "rich_text_preformatted", "border": int("quote" in styles)}
    return {"type": "rich_text_quote" if styles else "rich_text_section"}


def _elements(run: _Run, links: bool) -> Iterator[Json]:
    text, styles, start = run.text, run.styles, 0
    url = styles.get("link") if links else None
    if not (url or "code" in styles or "pre" in styles):
        for address in WEB_ADDRESS.finditer(text):
            if address.start() > start:
                yield _element(text[start : address.start()], styles)
            if links and is_web_link(address[0]):
                yield _element(address[0], styles, address[0])
            else:
                yield _element(address[0], [*styles, "code"])
            start = address.end()
    if start < len(text):
        yield _element(text[start:], styles, url)


def _element(text: str, styles: Iterable[str], url: str | None = None) -> Json:
    element: Json = {"type": "link", "url": url} if url else {"type": "text"}
    element["text"] = text
    if inline := _INLINE.intersection(styles):
        element["style"] = dict.fromkeys(inline, True)
    return element
