"""RTF, in which a control word formats the text up to the end of its braces."""

import re

from chatlane.documents.marks.marks import SUBSCRIPT, SUPERSCRIPT

TOKEN = re.compile(
    rb"""(?P<text> (?: \\u-?\d+\ ? | \\'[0-9a-f]{2} | \\[\\{}~_] | [^\\{}] )++ )
    | \\(?P<word>[a-z]+)(?P<number>-?\d+)?\ ? | \\. | [{}]""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
MARKS = {b"super": SUPERSCRIPT, b"up": SUPERSCRIPT, b"sub": SUBSCRIPT, b"dn": SUBSCRIPT}
UNSEEN = {b"v", b"deleted"}
FORMATTING = {*MARKS, *UNSEEN}


def mark(data: bytes) -> bytes:
    groups: list[set[bytes]] = [set()]

    def rewrite(token: re.Match[bytes]) -> bytes:
        active, word = groups[-1], token["word"]
        if token[0] == b"{":
            groups.append(set(active))
        elif token[0] == b"}" and len(groups) > 1:
            groups.pop()
        elif word in FORMATTING:
            (active.discard if token["number"] == b"0" else active.add)(word)
        elif word == b"nosupersub":
            active.difference_update(MARKS)
        elif word in (b"plain", b"footnote"):  # A note lies inside the braces of its raised number.
            active.clear()
        elif token["text"] and active & UNSEEN:
            return b"{}"
        elif token["text"] and active:
            start, end = (rb"{\uc0\u%d }" % (ord(sign) - 2**16) for sign in MARKS[min(active)])
            return start + token[0] + end
        return token[0]

    return TOKEN.sub(rewrite, data)
