"""A document as Telegram takes it: text plus entities, with no markup left to misread."""

import re
from bisect import bisect_left
from typing import Any

from chatlane.platforms.parts import REPEAT_ENDING
from chatlane.text import Document, Span, split, utf16_length, utf16_spans

MAX_UNITS = 4096 - len(REPEAT_ENDING)
MAX_ENTITIES = 100
# Telegram refuses at about 9.5 kB. The text is counted too, since the rule is undocumented.
MAX_FORMATTED_BYTES = 9000
_BYTES_PER_ENTITY = 16

_TYPES = {"strike": "strikethrough", "link": "text_link", "quote": "blockquote"}
_DETAILS = {"link": "url", "pre": "language"}
_HOST = r"https?://(?:[^\W_](?:[^\W_]|-){0,62}\.){1,10}"
# Any other link fails the whole message or, like tg://user, notifies somebody.
_WEB_LINK = re.compile(rf"{_HOST}\w[\w-]*(?::[1-9]\d{{0,4}})?(?:[/?#]\S*)?", re.IGNORECASE)
# The first branch steps over addresses such as https://example.com/@ada, which stay links.
_MENTION = re.compile(
    rf"(?<![^\s(]){_HOST}[a-z]{{2,}}/[\w/@-]*|(?P<mention>(?<!\w)@\w{{3,}})", re.ASCII
)


def chunks_of(document: Document, max_chars: int = MAX_UNITS) -> list[Document]:
    """For ordinary messages, which have no tables or formulas of their own."""
    return split(Document(document.text, document.spans).unlink(can_link), _fits, max_chars)


def can_link(url: str) -> bool:
    return bool(_WEB_LINK.fullmatch(url))


def without_formatting(chunk: Document) -> Document:
    """For when Telegram refuses the entities. A word joiner stands in to silence mentions."""
    text = chunk.unlink(lambda _: False).text
    return Document(_MENTION.sub(lambda m: f"@\u2060{m[0][1:]}" if m["mention"] else m[0], text))


def entities_of(chunk: Document) -> list[dict[str, Any]]:
    entities = []
    for span in utf16_spans(_with_silenced_mentions(chunk)):
        kind = _TYPES.get(span.style, span.style)
        entity = {"type": kind, "offset": span.start, "length": span.end - span.start}
        if span.detail:
            entity[_DETAILS[span.style]] = span.detail
        entities.append(entity)
    return entities


def _with_silenced_mentions(chunk: Document) -> Document:
    """Telegram notifies any @name that it finds outside code and links, so names become code."""
    if "@" not in chunk.text:
        return chunk
    silent = [span for span in chunk.spans if span.style in ("code", "pre", "link")]
    starts = [span.start for span in silent]
    spans = list(chunk.spans)
    for match in _MENTION.finditer(chunk.text):
        before = bisect_left(starts, match.end())
        if match["mention"] and not (before and silent[before - 1].end > match.start()):
            spans.append(Span(*match.span(), "code"))
    return Document(chunk.text, tuple(sorted(spans, key=lambda span: (span.start, -span.end))))


def _fits(chunk: Document) -> bool:
    if utf16_length(chunk.text) > MAX_UNITS:
        return False
    spans = _with_silenced_mentions(chunk).spans
    if not spans:
        return True
    count = _count_after_nesting(spans)
    details = "".join(span.detail for span in spans)
    size = len((chunk.text + details).encode()) + count * _BYTES_PER_ENTITY
    return count <= MAX_ENTITIES and size <= MAX_FORMATTED_BYTES


def _count_after_nesting(spans: tuple[Span, ...]) -> int:
    """At worst, Telegram cuts bold, italic and struck text in three around what it holds."""
    count = 0
    open_ends: list[int] = []
    for span in spans:
        while open_ends and open_ends[-1] <= span.start:
            open_ends.pop()
        count += 1 + 2 * len(open_ends)
        if span.style in ("bold", "italic", "strike", "spoiler"):
            open_ends.append(span.end)
    return count
