"""Lengths and offsets in UTF-16 units, which Telegram and Signal count in."""

from chatlane.text.document import Document, Span


def utf16_length(text: str) -> int:
    # Less the byte order mark. "utf-16-le" writes none, but takes longer to look up than to run.
    return len(text) if text.isascii() else len(text.encode("utf-16", "surrogatepass")) // 2 - 1


def utf16_spans(document: Document) -> tuple[Span, ...]:
    """The document's spans, with `start` and `end` in UTF-16 units."""
    text, spans = document.text, document.spans
    if not spans or utf16_length(text) == len(text):
        return spans
    offsets = {0: 0}
    previous = 0
    for edge in sorted({edge for span in spans for edge in (span.start, span.end)}):
        offsets[edge] = offsets[previous] + utf16_length(text[previous:edge])
        previous = edge
    return tuple(span.at(offsets[span.start], offsets[span.end]) for span in spans)
