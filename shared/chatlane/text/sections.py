"""Splits a Markdown document at its headings, into pieces small enough to be found and sent."""

import re
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import pyromark

from chatlane.text.breaks import last_break

PIECE_CHARS = 1200
HEADING_CHARS = 120

_HEADING_MARKS = re.compile(r"\A\s*#+|\s#+\s*\Z|\n[ >]*[=-]+\s*\Z")
_TABLE_HEAD = re.compile(r"^\|.*\n\|[ :|-]+\n(?=\|)", re.M)


class Section(NamedTuple):
    headings: tuple[str, ...]
    """Those that it stands under, outermost first."""
    text: str


def split_sections(markdown: str, most_chars: int = PIECE_CHARS) -> Iterator[Section]:
    """A long section comes in pieces of about equal length, and a table's each have its head."""
    for headings, text in _sections(markdown):
        for piece in _pieces(text, most_chars):
            yield Section(headings, piece)


def _sections(markdown: str) -> Iterator[Section]:
    data = markdown.encode(errors="replace")  # The parser counts bytes.
    above: dict[int, str] = {}
    start = 0
    for level, begins, ends in [*_headings(data.decode()), (0, len(data), len(data))]:
        text = data[start:begins].decode().strip()
        # A heading with nothing under it may still say something, such as "Closed on Sundays".
        if text or (above and level <= max(above)):
            yield Section(tuple(above.values()), text or above[max(above)])
        title = " ".join(_HEADING_MARKS.sub("", data[begins:ends].decode()).split())
        above = {n: heading for n, heading in above.items() if n < level}
        # A line of hyphens makes a heading of the whole paragraph above it. That stays text.
        start = ends if len(title) <= HEADING_CHARS else begins
        if 0 < len(title) <= HEADING_CHARS:
            above[level] = title


def _headings(markdown: str) -> Iterator[tuple[int, int, int]]:
    for event, place in pyromark.events_with_range(markdown):
        match event:
            case {"Start": {"Heading": {"level": level}}}:
                yield int(level[1]), place["start"], place["end"]


def _pieces(text: str, most_chars: int) -> Iterator[str]:
    start, head = 0, ""
    while start < len(text):
        left = len(text) - start
        # A short last piece would lack the words to be found by, so the length is shared out.
        share = min(most_chars, left * 5 // 4 // ceil(left / most_chars))
        end = len(text) if left <= share else last_break(text, start, start + share, in_code=False)
        piece = text[start:end].strip()
        if piece.startswith("|") and not _TABLE_HEAD.match(piece) and len(head) < most_chars // 2:
            piece = head + piece
        head = [head, *_TABLE_HEAD.findall(piece)][-1]
        if piece:
            yield piece
        start = end
