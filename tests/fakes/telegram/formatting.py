"""Telegram's rules for text and entities."""

import re
from html.parser import HTMLParser
from urllib.parse import urlsplit

from tests.fakes.telegram.faults import bad_request

MAX_ENTITIES = 100
MAX_FORMATTED_BYTES = 9_500
STYLES = {
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"),
    *("blockquote", "expandable_blockquote", "text_mention", "custom_emoji", "date_time"),
}
# Telegram finds these itself and ignores those that a bot sends.
DETECTED = {"mention", "hashtag", "cashtag", "bot_command", "url", "email", "phone_number"}
MENTION = re.compile(r"(?<!\w)@[A-Za-z0-9_]{3,32}(?!\w)")
URL = re.compile(r"https?://[\w-]+(\.[\w-]+)+\S*")
COMMAND = re.compile(r"(?<![\w/<>])/[A-Za-z0-9_]{1,64}(@[A-Za-z0-9_]{3,32})?(?![\w/<>])")
HTML_TAGS = {
    *("b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "a", "code", "pre", "span"),
    *("blockquote", "tg-spoiler", "tg-emoji"),
}
MARKDOWN_V2 = re.compile(
    r"""\\(?P<escaped>[\x01-\x7e])
    | ```(?:\w*\n)?(?P<pre>(?:\\.|[^`\\])*)```
    | `(?P<code>(?:\\.|[^`\\])*)`
    | (?P<quote>^(?:\*\*)?>)
    | (?P<close>\]\((?:\\.|[^)\\])*\))
    | (?P<mark>__|\|\||!?\[|[*_~])
    | (?P<reserved>[\]()`>\#+\-=|{}.!])""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def entity_at(text, start, end, kind, **extra):
    offset, length = utf16_length(text[:start]), utf16_length(text[start:end])
    return {"type": kind, "offset": offset, "length": length, **extra}


def covered(text, entity):
    start = entity["offset"] * 2
    return text.encode("utf-16-le")[start : start + entity["length"] * 2].decode("utf-16-le")


def detected_entities(text, given=()):
    """Mentions and commands, which count everywhere except inside code and links."""
    opaque = [e for e in given if e["type"] in ("code", "pre", "text_link")]
    opaque += [entity_at(text, *match.span(), "url") for match in URL.finditer(text)]
    found = [
        entity_at(text, *match.span(), kind)
        for kind, pattern in (("mention", MENTION), ("bot_command", COMMAND))
        for match in pattern.finditer(text)
    ]
    return [entity for entity in found if not any(_overlap(entity, e) for e in opaque)]


def _overlap(a, b):
    return a["offset"] < b["offset"] + b["length"] and b["offset"] < a["offset"] + a["length"]


def checked(text, entities, parse_mode, *, limit, too_long):
    """The text and entities as the chat shows them. A parse mode's styles are not kept."""
    if parse_mode:
        text, entities = _without_markup(text, parse_mode), []
    for entity in entities:
        _check_entity(text, entity)
    if utf16_length(text) > limit:
        raise bad_request(too_long)
    entities = [e for e in entities if e["type"] in STYLES and e["length"]][:MAX_ENTITIES]
    weight = sum(len(e.get("url", "").encode()) + 12 for e in entities)
    if weight > MAX_FORMATTED_BYTES:
        raise bad_request("ENTITIES_TOO_LONG")
    return text, entities


def _check_entity(text, entity):
    if entity.get("type") not in STYLES | DETECTED:
        raise bad_request("can't parse MessageEntity: Unsupported type specified")
    offset, length = entity.get("offset"), entity.get("length")
    if not isinstance(offset, int) or not isinstance(length, int) or min(offset, length) < 0:
        raise bad_request("can't parse MessageEntity: wrong offset or length")
    if offset + length > utf16_length(text):
        raise bad_request(f"entity beginning at UTF-16 offset {offset} ends after the text")
    try:
        covered(text, entity)
    except UnicodeError:
        raise bad_request("entity begins in a middle of a UTF-16 symbol") from None
    if entity["type"] == "text_link" and not _is_url(url := entity.get("url", "")):
        raise bad_request(f"entity URL '{url}' is invalid: Wrong HTTP URL")


def _is_url(url):
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return False
    if parts.scheme in ("tg", "ton"):
        return True
    well_formed = "." in host.strip(".") and not re.search(r'[\s<>"\\^`{|}]', host)
    return parts.scheme in ("http", "https") and well_formed and port != 0


def _without_markup(text, parse_mode):
    if parse_mode.lower() == "html":
        return _Html().text_of(text)
    if parse_mode.lower() != "markdownv2":
        raise bad_request("unsupported parse_mode")
    open_marks = []

    def replace(match):
        kind, value = match.lastgroup, match[match.lastgroup]
        if kind in ("escaped", "pre", "code"):
            return re.sub(r"\\(.)", r"\1", value)
        innermost = open_marks[-1] if open_marks else ""
        if innermost.endswith("[") if kind == "close" else value == innermost:
            open_marks.pop()
        elif kind == "mark" or value == "**>":
            open_marks.append("||" if value == "**>" else value)
        elif kind != "quote":
            raise bad_request(f"can't parse entities: Character '{value[0]}' is reserved")
        return ""

    text = MARKDOWN_V2.sub(replace, text)
    if open_marks:
        raise bad_request("can't parse entities: Can't find end of the entity")
    return text


class _Html(HTMLParser):
    def text_of(self, markup):
        self.pieces, self.open_tags = [], []
        self.feed(markup)
        self.close()
        if self.open_tags:
            raise bad_request("can't parse entities: Can't find end tag")
        return "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        if tag not in HTML_TAGS:
            raise bad_request(f'can\'t parse entities: Unsupported start tag "{tag}"')
        self.open_tags.append(tag)

    def handle_endtag(self, tag):
        if not self.open_tags or self.open_tags.pop() != tag:
            raise bad_request("can't parse entities: Unmatched end tag")

    def handle_data(self, data):
        self.pieces.append(data)
