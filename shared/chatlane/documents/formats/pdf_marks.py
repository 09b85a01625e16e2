"""Finds what liteparse drops from a page: strikes, and some superscripts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from liteparse import ParsedPage, TextItem

OVERHANG = 4
"""Points by which a strike may pass its text's ends. A table's or a chart's line runs further."""
MAX_STROKES = 500
"""A page with more is a drawing."""


class Stroke(NamedTuple):
    left: float
    right: float
    y: float


def marked(page: ParsedPage, subscripts: Iterable[tuple[str, str]]) -> str:
    """The page's Markdown. A mark whose place in it is not certain becomes a note below."""
    if not page.text.strip():
        return ""  # Its Markdown is an empty code block.
    strokes = _strokes(page)
    found = Counter(pair for item in page.text_items for pair in _struck(item, strokes))
    found.update(_raised(page))
    found.update(subscripts)
    text, notes = page.markdown.strip(), []
    for (plain, shown), count in found.items():
        # liteparse puts a space before the minus of an exponent.
        words = re.escape(plain).replace(r"\-", " ?-").replace("−", " ?[-−]")
        pattern = rf"(?<![\w>]){words}(?!\w)"
        changed, places = re.subn(pattern, shown.replace("\\", r"\\"), text)
        if places == count:
            text = changed
        elif shown not in text and (places or "~~" in shown):
            notes.append(f'[Somewhere on this page, "{plain}" is printed as "{shown}".]')
    return "\n\n".join([text, *notes])


def _raised(page: ParsedPage) -> Iterator[tuple[str, str]]:
    for base, word in pairwise(word for item in page.text_items for word in item.words or ()):
        touches = abs(word.x - (base.x + base.width)) < base.height / 5
        is_high = base.y < word.y + word.height < base.y + base.height * 0.7
        if touches and is_high and word.text.lstrip("-−").isalnum():
            yield base.text + word.text, f"{base.text}<sup>{word.text}</sup>"


def _strokes(page: ParsedPage) -> list[Stroke]:
    lines = page.vector_graphics.lines if page.vector_graphics else ()
    strokes = [
        Stroke(min(line.x1, line.x2), max(line.x1, line.x2), line.y1)
        for line in lines
        if abs(line.y1 - line.y2) < 1
    ]
    strokes += [
        Stroke(box.x, box.x + box.width, box.y + box.height / 2)
        for note in page.annotations or ()
        if note.subtype.lower() == "strikeout"
        for box in note.quadpoint_rects
    ]
    return strokes if len(strokes) <= MAX_STROKES else []


def _struck(item: TextItem, strokes: list[Stroke]) -> Iterator[tuple[str, str]]:
    crossing = [
        stroke
        for stroke in strokes
        if item.y + item.height * 0.3 < stroke.y < item.y + item.height * 0.7
        and stroke.left > item.x - OVERHANG
        and stroke.right < item.x + item.width + OVERHANG
    ]
    plain, shown = [], []
    for word in (item.words or ()) if crossing else ():
        step = word.width / (len(word.text) or 1)  # Exact for digits, which are equally wide.
        middles = (word.x + step * (n + 0.5) for n in range(len(word.text)))
        letters = (
            f"~~{letter}~~" if any(s.left < x < s.right for s in crossing) else letter
            for letter, x in zip(word.text, middles, strict=True)
        )
        plain.append(word.text)
        shown.append("".join(letters).replace("~~~~", ""))
    hit = [n for n, word in enumerate(shown) if word != plain[n]]
    if hit:
        span = slice(hit[0], hit[-1] + 1)
        yield " ".join(plain[span]), " ".join(shown[span]).replace("~~ ~~", " ")
