"""OpenDocument text, spreadsheets and slides."""

from lxml import etree

from chatlane.documents.marks.marks import (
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

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def mark(parts: Parts) -> None:
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        return  # anydoc gives the reason.
    shared = parse(parts.get("styles.xml") or b"<none/>")
    with editing(parts, "content.xml") as root:
        is_sheet = root.find("{*}body/{*}spreadsheet") is not None
        styles = _text_properties(shared, root)
        for element in list(root.iter(f"{TEXT}span", f"{TEXT}p", "{*}table-cell")):
            if (style := styles.get(attribute(element, "style-name"))) is None:
                continue
            if attribute(style, "display") == "none":
                element.clear(keep_tail=True)
            for found in _marks(style, is_sheet):
                for text in element.findall(f"{TEXT}p") or [element]:
                    wrap(text, found)
        for note in list(root.iterfind(f".//{TEXT}p//{{*}}annotation")):
            replace(note, f"{TEXT}span", comment(note.findtext("{*}creator"), _words(note)))
        for body in root.iterfind("{*}body/{*}text"):
            for margin in ("header", "footer"):
                found_words = map(_words, shared.iterfind(f".//{{*}}master-page/{{*}}{margin}"))
                for words in filter(None, dict.fromkeys(found_words)):
                    etree.SubElement(body, f"{TEXT}p").text = f"[{margin.title()}: {words}]"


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
