"""RTF, in which a control word formats the text up to the end of its braces."""

import re

from chatlane.documents.marks.marks import SUBSCRIPT, SUPERSCRIPT
from chatlane.documents.marks.symbols import as_shown

TOKEN = re.compile(
    rb"""(?P<text> (?: \\u-?\d+\ ? | \\'[0-9a-f]{2} | \\[\\{}~_] | [^\\{}] )++ )
    | \\(?P<word>[a-z]+)(?P<number>-?\d+)?\ ? | \\. | [{}]""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
MARKS = {b"super": SUPERSCRIPT, b"up": SUPERSCRIPT, b"sub": SUBSCRIPT, b"dn": SUBSCRIPT}
UNSEEN = {b"v", b"deleted"}
FORMATTING = {*MARKS, *UNSEEN}
SYMBOL_FONT = re.compile(
    rb"\\f(\d+)\\[^;{}]{0,200}?(?:\{[^{}]{0,200}\})? ?\b(Symbol|Wingdings(?: 2)?)(?:;|\{\\\*\\falt)"
)
# A Unicode character is followed by a stand-in for old readers.
CHARACTER = re.compile(rb"\\u(-?\d+) ?(?:\\'..|[^\\])?|\\'(..)|\\?([^\r\n])")
# LibreOffice repeats each header and footer in its table of page styles.
ASIDE = re.compile(
    rb"\{\s*(?:\\\*\s*)?\\(header|footer|annotation|atnauthor|pgdsctbl)[lrf]?(?![a-z]) ?"
)
BRACE = re.compile(rb"\\.|[{}]", re.DOTALL)
LAYOUT = re.compile(
    rb"(\\\\)|\\(?:(par|line|tab|cell|nestcell)|pard|row|nestrow|trowd|intbl|itap|ls|s)"
    rb"(?![a-z])\d* ?"
)


def mark(data: bytes) -> bytes:
    groups: list[set[bytes]] = [set()]
    symbol_fonts = {number: name.decode() for number, name in SYMBOL_FONT.findall(data)}
    fonts = [""]

    def rewrite(token: re.Match[bytes]) -> bytes:
        active, word = groups[-1], token["word"]
        if token[0] == b"{":
            groups.append(set(active))
            fonts.append(fonts[-1])
        elif token[0] == b"}" and len(groups) > 1:
            groups.pop()
            fonts.pop()
        elif word == b"f":
            fonts[-1] = symbol_fonts.get(token["number"], "")
        elif word in FORMATTING:
            (active.discard if token["number"] == b"0" else active.add)(word)
        elif word == b"nosupersub":
            active.difference_update(MARKS)
        elif word in (b"plain", b"footnote"):  # A note lies inside the braces of its raised number.
            active.clear()
            fonts[-1] = ""
        elif token["text"] and active & UNSEEN:
            return b"{}"
        elif token["text"]:
            # The table of fonts ends each name with a semicolon.
            is_drawn = fonts[-1] and not token[0].rstrip().endswith(b";")
            text = _escaped(as_shown(_decoded(token[0]), fonts[-1])) if is_drawn else token[0]
            return text.join(map(_escaped, MARKS[min(active)])) if active else text
        return token[0]

    return TOKEN.sub(rewrite, _spell_out(data))


def _spell_out(data: bytes) -> bytes:
    """Makes ordinary text of comments, in their places, and of headers and footers, at the end."""
    body, margins, author, position = [], {}, b"someone", 0
    while aside := ASIDE.search(data, position):
        body.append(data[position : aside.start()])
        kind, end = aside[1], _group_end(data, aside.end())
        position = end + 1
        line = LAYOUT.sub(lambda m: m[1] or (b"{ }" if m[2] else b"{}"), data[aside.end() : end])
        if kind == b"atnauthor":
            author = line
        elif kind == b"annotation":
            body.append(rb"{\plain  [Comment by {%b}: {%b}] }" % (author, line))
            author = b"someone"
        elif kind != b"pgdsctbl":
            words = b"".join(token["text"] or b"" for token in TOKEN.finditer(line)).split()
            if words:
                margins[kind, *words] = rb"\par\pard\plain [%b: {%b}]" % (kind.title(), line)
    end = _group_end(data, 1) if margins else len(data)
    return b"".join([*body, data[position:end], *margins.values(), data[end:]])


def _group_end(data: bytes, inside: int) -> int:
    depth = 1
    for brace in BRACE.finditer(data, inside):
        depth += (brace[0] == b"{") - (brace[0] == b"}")
        if not depth:
            return brace.start()
    return len(data)


def _decoded(text: bytes) -> str:
    return "".join(
        chr(int(wide) % 2**16 if wide else int(byte, 16) if byte else plain[0])
        for wide, byte, plain in CHARACTER.findall(text)
    )


def _escaped(text: str) -> bytes:
    units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("h")
    return rb"{\uc0%b}" % b"".join(rb"\u%d " % unit for unit in units)
