"""Cuts a Document into chunks that a platform accepts."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from operator import attrgetter

from chatlane.text.breaks import last_break
from chatlane.text.document import Document, Span

Fits = Callable[[Document], bool]

_MAX_INDENTATION = 200
_WHITESPACE = re.compile(r"\s*")
_START = attrgetter("start")


def split(document: Document, fits: Fits, max_chars: int) -> list[Document]:
    """Chunks of at most `max_chars` code points that `fits` accepts. None is blank.

    Only whitespace at the cuts is dropped. Formatting that `fits` refuses even on one character
    becomes plain text, and a single character that it refuses is returned all the same.
    """
    if max_chars < 1:
        raise ValueError(f"max_chars must be at least 1, not {max_chars}")
    if not document.text or document.text.isspace():
        return []
    if len(document.text) <= max_chars and fits(document):
        return [document]
    document = _without_oversized_links(document, fits, max_chars)
    return list(_Splitter(document, fits, max_chars).chunks())


def _without_oversized_links(document: Document, fits: Fits, max_chars: int) -> Document:
    """Write out the URLs that leave no space for their label, trying the longest first."""
    links = (span for span in document.spans if span.style == "link")
    oversized = set()
    for link in sorted(links, key=lambda span: (-len(span.detail), span.start - span.end)):
        if link.detail not in oversized:
            label = document.text[link.start : link.end][: max_chars // 4 + 1]
            if fits(Document(label, (link.at(0, len(label)),))):
                break
            oversized.add(link.detail)
    return document.unlink(lambda url: url not in oversized) if oversized else document


class _Splitter:
    """Moves through the document once. No step looks much further than the chunk it makes."""

    def __init__(self, document: Document, fits: Fits, max_chars: int) -> None:
        self.text, self.spans = document.text, document.spans
        self.fits, self.max_chars = fits, max_chars
        self.blocks = [span for span in self.spans if span.style == "pre"]
        self.verdicts: dict[tuple[int, int], bool] = {}
        self.start = 0
        self.carried: list[Span] = []
        """The spans that began before `start` and go on after it."""
        self.upcoming = 0
        """The index of the first span that begins at `start` or later."""
        self.guess = max_chars
        """The size to try first, learnt from the chunk before."""

    def chunks(self) -> Iterator[Document]:
        self.advance(0)
        while self.start < len(self.text):
            end = self.find_end()
            if end is None:
                end = self.refused_end()
                yield from self.as_plain_text(self.piece(self.start, end))
            elif (chunk := self.piece(self.start, end)).text:
                yield chunk
            self.advance(end)

    def find_end(self) -> int | None:
        """Double the size until it is refused, then bisect to within an eighth of the best."""
        ceiling = min(self.max_chars, len(self.text) - self.start)
        best, good, bad = None, 0, None
        size = min(self.guess, ceiling)
        while good < ceiling and (bad is None or bad - good > max(1, good // 8)):
            end = self.cut(self.start + size)
            if self.accepts(self.start, end):
                best, good = end, size
            else:
                bad = size
            size = min(2 * good, ceiling) if bad is None else (good + bad) // 2
        self.guess = max(1, 2 * good)
        return best

    def cut(self, limit: int) -> int:
        if limit == len(self.text):
            return limit
        cut = last_break(self.text, self.start, limit, in_code=self.block_at(limit) is not None)
        block = self.block_at(cut)
        if block and block.start >= self.start and self.accepts(block.start, block.end):
            return block.end if block.end <= limit or block.start == self.start else block.start
        return cut

    def block_at(self, cut: int) -> Span | None:
        """The code block that a cut here would divide."""
        index = bisect_left(self.blocks, cut, key=_START) - 1
        return self.blocks[index] if index >= 0 and cut < self.blocks[index].end else None

    def accepts(self, start: int, end: int) -> bool:
        if end - start > self.max_chars:
            return False
        if (start, end) not in self.verdicts:
            piece = self.piece(start, end)
            self.verdicts[start, end] = not piece.text or self.fits(piece)
        return self.verdicts[start, end]

    def piece(self, start: int, end: int) -> Document:
        text = self.text[start:end].rstrip()
        spans = []
        for span in self.spans_before(end):
            left, right = max(span.start - start, 0), min(span.end - start, len(text))
            if left < right and not text[left:right].isspace():
                spans.append(span.at(left, right))
        return Document(text, tuple(spans))

    def spans_before(self, end: int) -> list[Span]:
        stop = bisect_left(self.spans, end, self.upcoming, key=_START)
        return [*self.carried, *self.spans[self.upcoming : stop]]

    def advance(self, end: int) -> None:
        """Skip the whitespace after a cut, but keep the indentation of a new line."""
        gap = _WHITESPACE.match(self.text, end)
        assert gap
        start = gap.end()
        line_start = self.text.rfind("\n", max(end - 1, 0), start) + 1
        if start < len(self.text) and line_start >= end:
            start = max(line_start, start - _MAX_INDENTATION)
        self.carried = [span for span in self.spans_before(start) if span.end > start]
        self.upcoming = bisect_left(self.spans, start, self.upcoming, key=_START)
        self.start = start

    def refused_end(self) -> int:
        """Not even one character fits here. Give up the styles on it, as far as they reach."""
        return max((span.end for span in self.spans_before(self.start + 1)), default=self.start + 1)

    def as_plain_text(self, piece: Document) -> list[Document]:
        if not piece.spans:
            return [piece]
        return split(Document(piece.unlink(lambda _: False).text), self.fits, self.max_chars)
