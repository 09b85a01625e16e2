"""Lengths and offsets in UTF-16 units, which Telegram and Signal count in."""

import re
from bisect import bisect_left

from chatlane.text.document import Document, Span

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def utf16_length(text: str) -> int:
    # Less the byte order mark. "utf-16-le" writes none, but takes longer to look up than to run.
    return len(text) if text.isascii() else len(text.encode("utf-16", "surrogatepass")) // 2 - 1


def utf16_spans(document: Document) -> tuple[Span, ...]:
    """The document's spans, with `start` and `end` in UTF-16 units."""
    text, spans = document.text, document.spans
    if not spans or utf16_length(text) == len(text):
        return spans
    wide = [found.start() for found in _TWO_UNITS.finditer(text)]
    return tuple(
        span.at(span.start + bisect_left(wide, span.start), span.end + bisect_left(wide, span.end))
        for span in spans
    )
