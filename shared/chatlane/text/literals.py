"""Where CommonMark sees markup but the writer meant the characters: code, maths and paths.

When in doubt the characters stay. A stray asterisk is ugly; a missing one changes the answer.
Positions are the parser's: byte offsets into the UTF-8 source.
"""

import re

_LINE_WITH_BACKSLASH = re.compile(rb"^[^\n\\]*\\.*", re.MULTILINE)
_PATH_OR_LATEX = re.compile(rb"\\[A-Za-z0-9(\x80-\xff]|\b[A-Za-z]:\\|(?<!\\)\.\\[_*.]")
_BACKSLASH = re.compile(rb"\\.?")
_MARKDOWN_ESCAPE = re.compile(rb"\\(?:[*_`~#|<>$!+-]|$)|(?<=\d)\\\.")
_IDENTIFIER = re.compile(rb"__\w+__")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|mailto:|tel:", re.IGNORECASE)
# From Thai onwards come the scripts that put no spaces around an emphasised word.
_FIRST_UNSPACED_SCRIPT = "\u0e00"


def meant_backslashes(source: bytes) -> set[int]:
    r"""The backslashes to show: those of `C:\dir\_x` and `\(x\)`, but not that of `\*`."""
    meant: set[int] = set()
    if b"\\" not in source:
        return meant
    for line in _LINE_WITH_BACKSLASH.finditer(source):
        technical = _PATH_OR_LATEX.search(source, *line.span())
        for backslash in _BACKSLASH.finditer(source, *line.span()):
            if technical or not _MARKDOWN_ESCAPE.match(source, backslash.start(), line.end()):
                meant.add(backslash.start())
    return meant


def is_emphasis(source: bytes, start: int, end: int, marker: bytes) -> bool:
    """Whether `source[start:end]`, which has `marker` at both ends, is meant as a style."""
    if marker[0] == ord("~"):
        return len(marker) == 2
    before = _text(source, start - 8, start).rstrip(chr(marker[0]))[-1:]
    first = _text(source, start + len(marker), start + 8)[:1]
    if _is_word(before):  # 2*3*4
        return False
    if before and before in ")]}/^\\" and not (first.isalnum() or first in "`["):  # (a)*(b)*(c)
        return False
    if first in ")]},;" or before + first in ('""', "''"):  # COUNT(*), SUM(*)
        return False
    if marker == b"*":
        after = _text(source, end, end + 4)[:1]
        is_pattern = "." in (before, first) or source[end - 2] == ord("/")  # .*a.* and **/*.py
        is_comment = before == after == "/"
        return not (is_pattern or is_comment or _is_word(after))
    return not (marker == b"__" and _IDENTIFIER.fullmatch(source, start, end))


def is_link(source: bytes, start: int, kind: str, url: str) -> bool:
    """False for `handlers[i](event)`, `vector<std::string>` and Windows paths."""
    if _SCHEME.match(url):
        return True
    if not url or "\\" in url or kind in ("Autolink", "Email"):
        return False
    before = _text(source, start - 4, start)[-1:]
    return not (_is_word(before) or before in (")", "]"))


def _text(source: bytes, start: int, end: int) -> str:
    return source[max(start, 0) : end].decode(errors="ignore")


def _is_word(character: str) -> bool:
    return character.isalnum() and character < _FIRST_UNSPACED_SCRIPT
