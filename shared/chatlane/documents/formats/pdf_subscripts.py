"""Finds subscripts. liteparse tells only where words are, and joins most subscripts to theirs."""

from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double
from itertools import pairwise
from typing import Any

from pypdfium2 import raw

MOST_SIZE = 0.9
"""Of the size of the letter before it. `DROP` is in that size too."""
DROP = (0.04, 0.45)


def lowered(document: Any, number: int) -> Iterator[tuple[str, str]]:
    """Each word with a subscript on a page of a pypdfium2 document: plain, and marked."""
    with closing(document[number - 1]) as page:
        text = page.get_textpage()
        # Asking for every letter's place is slow. A subscript starts a new run, lower on its line.
        runs = [text.get_rect(index) for index in range(text.count_rects())]
        if any(
            abs(left - right) < top - bottom and bottom < next_top < top
            for (_, bottom, right, top), (left, _, _, next_top) in pairwise(runs)
        ):
            yield from _words(text)


def _words(text: Any) -> Iterator[tuple[str, str]]:
    x, y, origins = c_double(), c_double(), []
    for index in range(text.count_chars()):
        raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
        origins.append((x.value, y.value))

    def letter(index: int) -> str:
        found = chr(raw.FPDFText_GetUnicode(text.raw, index)) if 0 <= index < len(origins) else ""
        return found if found.isalnum() or found in ("(", ")") else ""

    def size(index: int) -> float:
        _, bottom, _, top = text.get_charbox(index, loose=True)
        return float(top - bottom)

    def is_below(index: int, base: int) -> bool:
        (left, line), (right, own) = origins[base], origins[index]
        whole = size(base)
        is_lower = DROP[0] * whole < line - own < DROP[1] * whole
        return is_lower and right > left + 1 and size(index) < MOST_SIZE * whole

    end = 0
    for base in range(len(origins) - 1):
        if base < end or origins[base + 1][1] >= origins[base][1]:
            continue
        if not (letter(base) and letter(base + 1) and is_below(base + 1, base)):
            continue
        start = end = base
        while letter(start - 1) and abs(origins[start - 1][1] - origins[base][1]) < 0.1:
            start -= 1
        shown = ""
        while letter(end) and origins[end][1] < origins[base][1] + 0.1:
            shown += f"<sub>{letter(end)}</sub>" if is_below(end, base) else letter(end)
            end += 1
        before = "".join(map(letter, range(start, base)))
        yield "".join(map(letter, range(start, end))), before + shown.replace("</sub><sub>", "")
