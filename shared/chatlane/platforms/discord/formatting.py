"""A document in Discord's Markdown, escaped so that it shows exactly the document's text."""

import re
from collections import deque
from urllib.parse import quote

from chatlane.platforms.links import WEB_ADDRESS, is_web_link
from chatlane.platforms.parts import REPEAT_ENDING
from chatlane.text import Document, Span, split, utf16_length

MAX_UNITS = 2000 - len(REPEAT_ENDING)

_GAP = "\u200b"
"""Invisible. It keeps two runs of markers from being read as one."""
_MARKERS = {"bold": "**", "italic": "*", "strike": "~~", "spoiler": "||"}
# In a web address a backslash would show, so it goes between angle brackets as it is.
_SPECIAL = re.compile(
    rf"(?P<address>{WEB_ADDRESS.pattern})|[\\*_~|`\[<]|:(?=[\w+-]+:)"
    r"|^(?P<lead> *(?:\d+(?=\. )|(?=[>#-])))(?P<marker>.)",
    re.MULTILINE,
)
# Discord shows such a link's source instead of its label.
_BAD_LABEL = re.compile(r"[\\*_~|`\[\]<@\n]|://")


def chunks_of(document: Document) -> list[Document]:
    links = (span for span in document.spans if span.style == "link")
    bad = {s.detail for s in links if _BAD_LABEL.search(document.text, s.start, s.end)}
    document = document.unlink(lambda url: url not in bad and is_web_link(url))
    return split(document, lambda chunk: utf16_length(rendered(chunk)) <= MAX_UNITS, MAX_UNITS)


def rendered(chunk: Document) -> str:
    return _render(chunk.text, 0, len(chunk.text), deque(chunk.spans))


def _render(text: str, start: int, end: int, spans: deque[Span]) -> str:
    """Takes the spans that lie inside from the front of `spans`."""
    pieces: list[str] = []
    while spans and spans[0].start < end:
        span = spans.popleft()
        if span.start > start:
            pieces.append(_escaped(text[start : span.start]))
        elif pieces:
            pieces.append(_GAP)
        pieces.append(_styled(text, span, spans))
        start = span.end
    pieces.append(_escaped(text[start:end]))
    return "".join(pieces)


def _styled(text: str, span: Span, spans: deque[Span]) -> str:
    if span.style == "pre":
        code = re.sub("``(?=`)", f"``{_GAP}", text[span.start : span.end])
        return f"```{span.detail}\n{code}\n```"
    if span.style == "code":
        code = re.sub("`(?=`)", f"`{_GAP}", text[span.start : span.end])
        if "`" not in code:
            return f"`{code}`"
        return f"``{' ' * code.startswith('`')}{code}{' ' * code.endswith('`')}``"
    inner = _render(text, span.start, span.end, spans)
    if span.style == "quote":
        return "> " + inner.replace("\n", "\n> ")
    if span.style == "link":
        url = quote(span.detail, safe="%/:?#[]@!$&'+,;=")
        return f"[{inner}](<{url}>)"
    marker, words = _MARKERS[span.style], inner.lstrip()
    return f"{inner[: len(inner) - len(words)]}{marker}{words}{marker}"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    if match["address"]:
        return f"<{match[0]}>"
    return f"{match['lead']}\\{match['marker']}" if match["marker"] else f"\\{match[0]}"
