"""Hides what stands between double bars, for the platforms that can."""

import re
from bisect import bisect_left

from msgspec.structs import replace

from chatlane.text.document import Document, Edit, Span

_SPOILER = re.compile(
    r"""(?<![A-Za-z0-9|]) \|\| (?=\S)  # Neither a||b||c nor a || b || c, which are logic,
    (?![A-Za-z] (?:[ ]?[-+][ ]?[A-Za-z])? \|\|)  # nor ||v|| and ||x - y||, which are norms.
    (?:[^|\n]|\n(?!\n))+
    (?<=\S) \|\| (?![A-Za-z0-9|^_²])""",
    re.VERBOSE,
)


def with_spoilers(document: Document) -> Document:
    """Code in a spoiler loses its style, since Telegram would show it."""
    if "||" not in document.text:
        return document
    spans, starts = document.spans, [span.start for span in document.spans]
    added: list[Span] = []
    dropped: set[Span] = set()
    edits: list[Edit] = []
    around: list[Span] = []
    passed = 0
    for found in _SPOILER.finditer(document.text):
        start, end = found.span()
        reached = bisect_left(starts, end)
        around = [span for span in (*around, *spans[passed:reached]) if span.end > start]
        passed = reached
        inside = [span for span in around if start + 2 <= span.start and span.end <= end - 2]
        outside = [span for span in around if span.start <= start and end <= span.end]
        is_code = any(span.style in ("code", "pre") for span in outside)
        if not is_code and len(inside) + len(outside) == len(around):
            dropped.update(span for span in inside if span.style in ("code", "pre", "quote"))
            added.append(Span(start, end, "spoiler"))
            edits += (start, start + 2, ""), (end - 2, end, "")
    kept = [span for span in spans if span not in dropped]
    ordered = sorted([*kept, *added], key=lambda span: (span.start, -span.end))
    return replace(document, spans=tuple(ordered)).edited(edits)
