"""Everything that a message shows, as Markdown. Pure.

A message's `text` is only a summary when it has blocks, and holds nothing of its attachments.
The result is still in Slack's escaped form, with mentions as `<@U123>`, until `readable`.
"""

import html
import re
from collections.abc import Iterable, Mapping
from itertools import groupby

from chatlane.platforms.markup import styled, table
from chatlane.platforms.slack.schema import Block, Card, Message

MENTION = re.compile(r"<[@#]([A-Z0-9]+)(?:\|?>|\|(?=[^<>]+>))")
"""Of a user or a channel."""
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
# The first branches step over code and addresses. Slack strikes with one tilde, Markdown with two.
_STRUCK = re.compile(
    r"```.*?```|`[^`\n]*`|<[^<>]*>|(?<![\w~])(~[^\s~][^~\n]*(?<!\s)~)(?![\w~])", re.S
)
_CONTROLS = ("actions", "input", "button")


def source_of(message: Message) -> str:
    """Without the messages that it forwards, or the previews of its links."""
    cards = (card for card in message.attachments if not (card.is_forward or card.from_url))
    return _lines([_body(message.blocks, message.text), *map(card_source, cards)])


def card_source(card: Card) -> str:
    if card.is_forward:
        blocks = [block for shared in card.message_blocks for block in shared.message.blocks]
        return _body(blocks + card.blocks, card.text)
    fields = (f"{field.title}: {field.value}" for field in card.fields)
    words = _lines([card.pretext, card.title, card.text, *fields, card.footer])
    return _lines([_from_mrkdwn(words), *map(_block, card.blocks)]) or card.fallback


def readable(source: str, names: Mapping[str, str]) -> str:
    def spelled(token: re.Match[str]) -> str:
        target, label = token.groups()
        match target[:1]:
            case "@" | "#":
                return target[0] + (label or names.get(target[1:]) or target[1:])
            case "!":
                return label or f"@{target[1:]}"
        if label and not target.endswith((f"/{label}", f":{label}")) and label != target:
            return f"{label} ({target})"
        return label or target

    text = _TOKEN.sub(spelled, source)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _body(blocks: list[Block], text: str) -> str:
    shown = _lines(map(_block, blocks))
    if shown and any(block.type != "table" for block in blocks):
        return shown
    return _lines([_from_mrkdwn(text), shown])


def _block(block: Block) -> str:
    match block.type:
        case "rich_text_section":
            return _inline(block.elements).removesuffix("\n")
        case "rich_text_quote":
            return styled(_inline(block.elements), "quote")
        case "rich_text_preformatted":
            return styled("".join(map(_leaf, block.elements)), "pre").strip("\n")
        case "rich_text_list":
            return _lines(
                "  " * min(block.indent, 8)
                + (f"{number}. " if block.style == "ordered" else "- ")
                + _block(item)
                for number, item in enumerate(block.elements, block.offset + 1)
            )
        case "image":
            return f"[A picture: {_escaped(block.alt_text)}]"
        case "mrkdwn" if isinstance(block.text, str):
            return _from_mrkdwn(block.text)
        case "raw_number" if not block.text:
            return _escaped(str(block.value))
        case kind if kind in _CONTROLS:
            return ""
    # A block of an unknown type still gives up its words.
    rows = [[_block(cell) if cell else "" for cell in row] for row in block.rows]
    children = (block.title, block.text, *block.fields, *block.elements)
    words = (_escaped(child) if isinstance(child, str) else _block(child) for child in children)
    return _lines([*words, table(rows)])


def _inline(elements: list[Block]) -> str:
    pieces = []
    for styles, run in groupby(elements, _styles_of):
        text = "".join(map(_leaf, run))
        # A command, a pairing code or a "yes" is often copied together with its style.
        is_plain = len(elements) == 1 or text.lstrip().startswith(("/", "<@"))
        for style in styles:
            text = text if is_plain and style != "strike" else styled(text, style)
        pieces.append(text)
    return "".join(pieces)


def _styles_of(element: Block) -> list[str]:
    given = element.style if isinstance(element.style, dict) else {}
    return [style for style in ("code", "italic", "bold", "strike") if given.get(style)]


def _leaf(element: Block) -> str:
    text = _escaped(element.text if isinstance(element.text, str) else "")
    match element.type:
        case "user":
            return f"<@{element.user_id}>"
        case "channel":
            return f"<#{element.channel_id}>"
        case "broadcast" | "usergroup":
            return f"@{element.range or element.usergroup_id}"
        case "emoji":
            return f":{element.name}:"
    if element.url:
        return f"<{_escaped(element.url).replace('|', '%7C')}|{text}>"
    return text or _escaped(element.fallback or str(element.value or ""))


def _from_mrkdwn(text: str) -> str:
    return _STRUCK.sub(lambda found: f"~{found[1]}~" if found[1] else found[0], text)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _lines(pieces: Iterable[str]) -> str:
    return "\n".join(filter(None, pieces))
