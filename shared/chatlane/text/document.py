"""Formatted text that belongs to no platform."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Literal

from msgspec import Struct

Style = Literal["bold", "italic", "strike", "code", "pre", "link", "quote"]


class Span(Struct, frozen=True):
    """The style of `text[start:end]`."""

    start: int
    end: int
    style: Style
    detail: str = ""
    """The URL of a link, or the language of a code block."""

    def at(self, start: int, end: int) -> "Span":
        return Span(start, end, self.style, self.detail)


class Document(Struct, frozen=True):
    """What the reader sees. Without spans it is plain text."""

    text: str
    spans: tuple[Span, ...] = ()
    """Ordered by start, outer before inner. They nest without crossing and none is blank.

    No style is inside itself. Code and code blocks hold nothing, and only a quote holds them.
    """

    def unlink(self, keep: Callable[[str], bool]) -> "Document":
        """Write out each link whose URL `keep` refuses, as `label (url)`."""
        kept: list[Span] = []
        additions: dict[int, str] = {}
        for span in self.spans:
            if span.style != "link" or keep(span.detail):
                kept.append(span)
            elif self.text[span.start : span.end] != span.detail:
                additions[span.end] = f" ({span.detail})"
        return Document(self.text, tuple(kept))._with_insertions(additions)

    def _with_insertions(self, additions: dict[int, str]) -> "Document":
        """Insert text at ascending positions, outside the spans that start or end there."""
        places = list(additions)
        pieces = (
            self.text[start:end] + additions[end]
            for start, end in zip([0, *places], places, strict=False)
        )
        text = "".join(pieces) + self.text[places[-1] if places else 0 :]
        shifts = [0, *accumulate(map(len, additions.values()))]
        spans = (
            span.at(
                span.start + shifts[bisect_right(places, span.start)],
                span.end + shifts[bisect_left(places, span.end)],
            )
            for span in self.spans
        )
        return Document(text, tuple(spans))
