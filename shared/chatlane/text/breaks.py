"""Finds the place where a reader would least mind a cut."""

import re

# Each matches up to its last break. The lookahead keeps a cut off the window's last character.
_PARAGRAPH = re.compile(r".*(?=\n\n)", re.DOTALL)
_LINE = re.compile(r".*(?=\n)", re.DOTALL)
_SENTENCE = re.compile(
    r""".*(?: \D[.!?…؟।]["'”’»)\]]{0,3}(?=\s)
            | [。！？][」』”’）]{0,3}(?=[^。！？」』”’）]) )""",
    re.DOTALL | re.VERBOSE,
)
_WORD = re.compile(r".*(?:(?=[ \t\n\u3000])|[，、；](?=.))", re.DOTALL)


def last_break(text: str, start: int, limit: int, *, in_code: bool) -> int:
    """The best cut after `start`, and at `limit` at the latest."""
    # A better kind of break is not worth a chunk that is less than half full.
    half = (start + limit + 1) // 2
    choices = (
        (_PARAGRAPH, half),
        (_LINE, start + 1 if in_code else half),
        (_SENTENCE, half),
        (_WORD, start + 1),
    )
    for pattern, earliest in choices:
        if found := pattern.match(text, earliest, limit + 1):
            return found.end()
    return start + _last_character_break(text[start : limit + 1])


def _last_character_break(window: str) -> int:
    """Where the last grapheme cluster starts. One that fills the window has to be cut."""
    cut = len(window) - 1
    if window[-2:].isascii():
        return cut
    # Imported late: its tables are slow to load, and most replies need none.
    from wcwidth import iter_graphemes

    *_, last = iter_graphemes(window)
    cut = len(window) - len(last) or cut
    inside_surrogate_pair = "\ud800" <= window[cut - 1] < "\udc00" <= window[cut] <= "\udfff"
    return cut - 1 if inside_surrogate_pair and cut > 1 else cut
