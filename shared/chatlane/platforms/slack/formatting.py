"""A document as a rich text block: text plus styles, with no markup left to misread.

Nothing in a text element can mention anybody, and nothing in it needs escaping.
"""

import html
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import msgspec

from chatlane.platforms.links import WEB_ADDRESS, is_web_link
from chatlane.text import Document, Span, split

MAX_CHARS = 4000
# Slack refuses blocks at about 13,000 characters, and does not say what it counts.
MAX_ENCODED_BYTES = 12_000
SUMMARY_CHARS = 500
_INLINE = ("bold", "italic", "strike", "code")

Json = dict[str, Any]


class _Run(NamedTuple):
    """A stretch of text in which no style starts or ends."""

    text: str
    spans: list[Span]

    @property
    def frame(self) -> tuple[Span, ...]:
        return tuple(span for span in self.spans if span.style in ("quote", "pre"))


def chunks_of(document: Document, max_chars: int = MAX_CHARS) -> list[Document]:
    return split(document.unlink(is_web_link), _fits, max_chars)


def summary_of(chunk: Document) -> str:
    """For notifications. Slack does read mentions in it, so it is escaped."""
    return html.escape(chunk.text[:SUMMARY_CHARS], quote=False)


def rich_text(chunk: Document, *, links: bool = True) -> Json:
    """Without `links`, addresses are shown as code and labels as text."""
    groups = [(frame, list(runs)) for frame, runs in groupby(_runs(chunk), lambda run: run.frame)]
    sections = []
    for position, (frame, runs) in enumerate(groups):
        styles = [span.style for span in frame]
        if "pre" not in styles:
            # Each section starts a line by itself.
            if position > 0:
                runs[0] = runs[0]._replace(text=runs[0].text.removeprefix("\n"))
            if position < len(groups) - 1:
                runs[-1] = runs[-1]._replace(text=runs[-1].text.removesuffix("\n"))
        if elements := [element for run in runs for element in _elements(run, links)]:
            sections.append(_section(styles) | {"elements": elements})
    return {"type": "rich_text", "elements": sections}


def _fits(chunk: Document) -> bool:
    return len(msgspec.json.encode(rich_text(chunk))) <= MAX_ENCODED_BYTES


def _runs(chunk: Document) -> Iterator[_Run]:
    spans = chunk.spans
    edges = sorted({0, len(chunk.text), *(s.start for s in spans), *(s.end for s in spans)})
    active: list[Span] = []
    upcoming = 0
    for start, end in pairwise(edges):
        active = [span for span in active if span.end > start]
        while upcoming < len(spans) and spans[upcoming].start == start:
            active.append(spans[upcoming])
            upcoming += 1
        yield _Run(chunk.text[start:end], active)


def _section(styles: list[Any]) -> Json:
    if "pre" in styles:
        return {"type": "rich_text_preformatted", "border": int("quote" in styles)}
    return {"type": "rich_text_quote" if styles else "rich_text_section"}


def _elements(run: _Run, links: bool) -> Iterator[Json]:
    details: dict[str, str] = {span.style: span.detail for span in run.spans}
    style = {name: True for name in _INLINE if name in details}

    def element(text: str, url: str | None = None, **more: bool) -> Iterator[Json]:
        if text:
            kind = {"type": "link", "url": url} if url else {"type": "text"}
            yield kind | {"text": text} | ({"style": style | more} if style or more else {})

    if "code" in details or "pre" in details or (links and "link" in details):
        yield from element(run.text, details.get("link"))
        return
    start = 0
    for address in WEB_ADDRESS.finditer(run.text):
        yield from element(run.text[start : address.start()])
        if links and is_web_link(address[0]):
            yield from element(address[0], address[0])
        else:
            yield from element(address[0], code=True)
        start = address.end()
    yield from element(run.text[start:])
