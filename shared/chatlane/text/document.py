"""Formatted text that belongs to no platform."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

Style = Literal["bold", "italic", "strike", "code", "pre", "link", "quote", "spoiler"]
"""Only `with_spoilers` makes a spoiler, so a platform without them never meets one."""
Edit = tuple[int, int, str]
"""What replaces `text[start:end]`."""


class Span(Struct, frozen=True):
    """The style of `text[start:end]`."""

    start: int
    end: int
    style: Style
    detail: str = ""
    """The URL of a link, or the language of a code block."""

    def at(self, start: int, end: int) -> "Span":
        return Span(start, end, self.style, self.detail)


class Formula(Struct, frozen=True):
    start: int
    end: int
    latex: str
    is_block: bool


class Table(Struct, frozen=True):
    start: int
    end: int
    rows: "tuple[tuple[Document, ...], ...]"
    """All of one length. The first is the header."""
    alignments: tuple[str, ...]
    """Each "left", "center" or "right"."""


class Document(Struct, frozen=True):
    """What the reader sees. Without spans it is plain text."""

    text: str
    spans: tuple[Span, ...] = ()
    """Ordered by start, outer before inner. They nest without crossing and none is blank.

    No style is inside itself. Code and code blocks hold nothing, and only a quote holds them.
    """
    figures: tuple[Formula | Table, ...] = ()
    """For a platform that has its own form of these, the stretches of text that it may replace.

    They are in order, and a chunk that was cut from a longer document has none.
    """

    def unlink(self, keep: Callable[[str], bool]) -> "Document":
        """Write out each link whose URL `keep` refuses, as `label (url)`."""
        kept: list[Span] = []
        additions: list[Edit] = []
        for span in self.spans:
            if span.style != "link" or keep(span.detail):
                kept.append(span)
            elif self.text[span.start : span.end] != span.detail:
                additions.append((span.end, span.end, f" ({span.detail})"))
        if len(kept) == len(self.spans):
            return self
        return replace(self, spans=tuple(kept)).edited(additions)

    def edited(self, edits: Sequence[Edit]) -> "Document":
        """The edits ascend, and no span starts or ends inside one.

        What is inserted goes outside the spans that start or end there.
        """
        if not edits:
            return self
        starts, ends = [edit[0] for edit in edits], [edit[1] for edit in edits]
        pieces = (
            self.text[done:start] + new
            for done, (start, _, new) in zip([0, *ends], edits, strict=False)
        )
        text = "".join(pieces) + self.text[ends[-1] :]
        shifts = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]

        def moved(stretch: Stretch) -> Stretch:
            start = stretch.start + shifts[bisect_right(ends, stretch.start)]
            return replace(
                stretch, start=start, end=stretch.end + shifts[bisect_left(starts, stretch.end)]
            )

        spans = (span for span in map(moved, self.spans) if span.start < span.end)
        return Document(text, tuple(spans), tuple(map(moved, self.figures)))

    def between(self, start: int, end: int) -> "Document":
        """The spans that reach outside are left out."""
        inside = (span for span in self.spans if start <= span.start and span.end <= end)
        spans = (span.at(span.start - start, span.end - start) for span in inside)
        return Document(self.text[start:end], tuple(spans))


Stretch = TypeVar("Stretch", bound=Span | Formula | Table)
