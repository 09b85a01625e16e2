"""Checks a message's blocks, and shows them as Slack's apps do."""

import json
import re

from chatlane.testing import Shown

MAX_CHARS = 13_200
_SECTIONS = {"rich_text_section": None, "rich_text_quote": "quote", "rich_text_preformatted": "pre"}


def error_in(blocks):
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > MAX_CHARS:
        return "msg_blocks_too_long"
    if sum(block["type"] == "table" for block in blocks) > 1:
        return "invalid_blocks"
    return None if len(blocks) <= 50 and all(map(_is_valid, blocks)) else "invalid_blocks"


def _is_valid(block):
    elements = block.get("elements")
    match block["type"]:
        case "table":
            cells = [cell for row in block["rows"] for cell in row]
            is_small = len(block["rows"]) <= 100 and max(map(len, block["rows"])) <= 20
            return is_small and all(
                c["text"] if c["type"] == "raw_text" else _is_valid(c) for c in cells
            )
        case "rich_text":
            return elements and all(
                section["type"] in _SECTIONS
                and section["elements"]
                and all(map(_is_valid_text, section["elements"]))
                for section in elements
            )
        case "actions":
            return 1 <= len(elements) <= 25 and all(len(e["text"]["text"]) <= 75 for e in elements)
        case "context":
            return all(e["type"] == "plain_text" and e["text"] for e in elements)
    return False


def _is_valid_text(element):
    has_url = element["type"] == "link" and re.match(r"\w+://\S+$", element["url"])
    styles_are_known = set(element.get("style", ())) <= {"bold", "italic", "strike", "code"}
    return (element["type"] == "text" or has_url) and element["text"] and styles_are_known


def elements_of(message, kind):
    return [e for b in message.get("blocks", ()) if b["type"] == kind for e in b["elements"]]


def _cell_text(cell):
    return cell.get("text") or "".join(e["text"] for s in cell["elements"] for e in s["elements"])


def shown(message, request, files):
    lines, styled, has_links = [], [], "://" in message["text"]
    for section in elements_of(message, "rich_text"):
        lines.append("".join(element["text"] for element in section["elements"]))
        if style := _SECTIONS[section["type"]]:
            styled.append((style, lines[-1]))
        for element in section["elements"]:
            styled += [(name, element["text"]) for name in element.get("style", ())]
            if element["type"] == "link":
                styled.append(("link", element["text"]))
                has_links = True
    for table in (block for block in message.get("blocks", ()) if block["type"] == "table"):
        lines += ["\t".join(map(_cell_text, row)) for row in table["rows"]]
    lines += [element["text"] for element in elements_of(message, "context")]
    unfurls = request.get("unfurl_links", True) or request.get("unfurl_media", True)
    return Shown(
        "\n".join(lines) or message["text"],
        message["ts"],
        styled,
        reply_to=message.get("thread_ts"),
        buttons=[button["text"]["text"] for button in elements_of(message, "actions")],
        files=files,
        pings=bool(re.search("<[!@]", message["text"])),
        previews=has_links and unfurls,
    )
