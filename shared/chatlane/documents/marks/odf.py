"""OpenDocument text, spreadsheets and slides."""

import re

from lxml import etree

from chatlane.documents.marks.marks import (
    PICTURE,
    STRUCK,
    SUBSCRIPT,
    SUPERSCRIPT,
    Element,
    Mark,
    Parts,
    attribute,
    comment,
    editing,
    parse,
    replace,
    wrap,
)
from chatlane.documents.marks.symbols import BOXES, as_shown

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
SIGN = re.compile(r"[-−–(]")


def mark(parts: Parts) -> None:
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        return  # anydoc gives the reason.
    shared = parse(parts.get("styles.xml") or b"<none/>")
    with editing(parts, "content.xml") as root:
        is_sheet = root.find("{*}body/{*}spreadsheet") is not None
        styles = _text_properties(shared, root)
        fonts = {
            attribute(face, "name"): (attribute(face, "font-family") or "").strip("'")
            for face in root.iter("{*}font-face")
        }
        for element in list(root.iter(f"{TEXT}span", f"{TEXT}p", "{*}table-cell")):
            if (style := styles.get(attribute(element, "style-name"))) is None:
                continue
            if attribute(style, "display") == "none":
                element.clear(keep_tail=True)
            if font := fonts.get(attribute(style, "font-name")):
                element.text = as_shown(element.text or "", font)
            for found in _marks(style, is_sheet):
                for text in element.findall(f"{TEXT}p") or [element]:
                    wrap(text, found)
        _sign_negatives(root)
        _spell_out(root)
        for body in root.iterfind("{*}body/{*}text"):
            for margin in ("header", "footer"):
                found_words = map(_words, shared.iterfind(f".//{{*}}master-page/{{*}}{margin}"))
                for words in filter(None, dict.fromkeys(found_words)):
                    etree.SubElement(body, f"{TEXT}p").text = f"[{margin.title()}: {words}]"


def _sign_negatives(root: Element) -> None:
    """Some number formats tell a negative number by its colour alone."""
    for cell in root.iter("{*}table-cell"):
        if (attribute(cell, "value") or "").startswith("-"):
            for line in cell.findall(f"{TEXT}p")[:1]:
                shown = "".join(map(str, line.itertext()))
                if re.search("[1-9]", shown) and not SIGN.search(shown.replace("E-", "")):
                    line.text = f"-{line.text or ''}"


def _spell_out(root: Element) -> None:
    """Gives a text to comments, form fields and pictures."""
    for note in list(root.iter("{*}annotation")):
        holder = note.getparent()
        if holder is not None and etree.QName(holder).localname == "table-cell":
            paragraph = holder.find(f"{TEXT}p")
            (etree.SubElement(holder, f"{TEXT}p") if paragraph is None else paragraph).append(note)
        if next(note.iterancestors(f"{TEXT}p", f"{TEXT}h"), None) is not None:
            replace(note, f"{TEXT}span", comment(note.findtext("{*}creator"), _words(note)))
    for field in list(root.iter("{*}fieldmark")):
        given = [(attribute(each, "name"), attribute(each, "value") or "") for each in field]
        if (attribute(field, "type") or "").endswith("CHECKBOX"):
            replace(field, f"{TEXT}span", BOXES[("Checkbox_Checked", "true") in given])
        elif entries := [value for name, value in given if name == "Dropdown_ListEntry"]:
            chosen = int(dict(given).get("Dropdown_Selected") or 0)
            replace(field, f"{TEXT}span", "".join(entries[chosen : chosen + 1]))
    for frame in root.iterfind(f"{{*}}body/{{*}}text//{TEXT}p//{{*}}frame"):
        if {etree.QName(part).localname for part in frame} == {"image"}:
            frame.tail = PICTURE + (frame.tail or "")


def _text_properties(*roots: Element) -> dict[str | None, Element]:
    return {
        name: properties
        for root in roots
        for style in root.iter("{*}style")
        for properties in style.iterfind("{*}text-properties")
        if (name := attribute(style, "name"))
    }


def _marks(style: Element, is_sheet: bool) -> list[Mark]:
    """A position is `super`, `sub` or a percentage of the line's height."""
    position = (attribute(style, "text-position") or "0").split()[0].rstrip("%")
    height = float({"super": "1", "sub": "-1"}.get(position, position))
    found = [SUPERSCRIPT if height > 0 else SUBSCRIPT] if height else []
    is_struck = any(
        attribute(style, f"text-line-through-{part}") not in (None, "none")
        for part in ("style", "type")
    )
    return [*found, STRUCK] if is_sheet and is_struck else found


def _words(root: Element) -> str:
    for space in root.iter(f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break"):
        space.text = " "
    lines = ("".join(map(str, line.itertext())) for line in root.iter(f"{TEXT}p"))
    return " ".join(" ".join(lines).split())
