"""Writes a user's formatting out as Markdown, so that the model reads what the chat shows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_MARKERS = {"bold": "**", "italic": "*", "strike": "~~", "spoiler": "||", "code": "`"}
_DECORATION = ("bold", "italic", "code")


class Mark(NamedTuple):
    """The style of a stretch of text, in UTF-16 units."""

    start: int
    length: int
    style: str
    detail: str = ""
    """A link's address, a code block's language, or the words that stand for a mention."""


def styled(text: str, style: str, detail: str = "") -> str:
    """An unknown style leaves the text as it is."""
    words = text.strip()
    if style == "mention":
        return detail
    if not words:
        return text
    match style:
        case "link" if detail not in ("", text):
            return f"{text} ({detail})"
        case "pre":
            fence = "````" if "```" in text else "```"
            return f"\n{fence}{detail}\n{text}\n{fence}\n"
        case "quote":
            return "".join(f"> {line}" for line in text.splitlines(keepends=True))
        case "bold" | "italic" if words.startswith("@") and " " not in words:
            return text  # The bot's name is taken out later, which would leave bare markers.
    marker = _MARKERS.get(style, "")
    return text.replace(words, f"{marker}{words}{marker}", 1)


def with_marks(text: str, marks: Iterable[Mark]) -> str:
    """Marks outside the text are passed over, and they may overlap."""
    units = text.encode("utf-16-le")
    size = len(units) // 2
    kept = [
        mark
        for mark in marks
        if 0 <= mark.start < mark.start + mark.length <= size
        # A command, a pairing code or a "yes" is often copied together with its style.
        and not (mark.style in _DECORATION and (text.startswith("/") or mark.length == size))
    ]
    return _written(units, 0, size, kept).strip("\n") if kept else text


def table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(
        " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) for row in rows
    )


def _written(units: bytes, start: int, end: int, marks: list[Mark]) -> str:
    """The marks all lie between `start` and `end`."""

    def plain(left: int, right: int) -> str:
        return units[2 * left : 2 * right].decode("utf-16-le", "replace")

    pieces = []
    # Last first, so that the next to be taken is the leftmost and outermost.
    marks.sort(key=lambda mark: (-mark.start, mark.length, mark.style != "mention"))
    while marks:
        mark = marks.pop()
        stop = mark.start + mark.length
        inside, beyond = [], []
        while marks and marks[-1].start < stop:
            other = marks.pop()
            if other.style != mark.style:
                inside.append(other._replace(length=min(other.length, stop - other.start)))
            if (rest := other.start + other.length - stop) > 0:
                beyond.append(other._replace(start=stop, length=rest))
        while beyond and marks and marks[-1].start == stop:
            beyond.append(marks.pop())
        marks += sorted(beyond, key=lambda mark: mark.length)
        inner = _written(units, mark.start, stop, inside)
        pieces += [plain(start, mark.start), styled(inner, mark.style, mark.detail)]
        start = stop
    return "".join([*pieces, plain(start, end)])
