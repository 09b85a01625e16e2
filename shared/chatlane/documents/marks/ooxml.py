"""Word, PowerPoint and Excel files."""

import re

from lxml import etree

from chatlane.documents.marks.marks import (
    STRUCK,
    SUBSCRIPT,
    SUPERSCRIPT,
    Element,
    Parts,
    attribute,
    comment,
    editing,
    names,
    parse,
    sibling_tag,
    wrap,
)

ALIGNMENTS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}
FORMULA_WITHOUT_RESULT = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")


def mark_word(parts: Parts) -> None:
    styles = _by_id(parts, r"word/styles\d*\.xml", "styleId")
    comments = _by_id(parts, r"word/comments\d*\.xml", "id")
    for name in names(parts, r"word/(document|footnotes|endnotes)\d*\.xml"):
        with editing(parts, name) as root:
            for run in list(root.iter("{*}r")):
                _mark_run(run, styles)
            for reference in list(root.iter("{*}commentReference")):
                if (found := comments.get(attribute(reference, "id"))) is not None:
                    reference.tag = sibling_tag(reference, "t")
                    reference.text = comment(attribute(found, "author"), _words(found))
            for body in root.iterfind("{*}body"):
                _add_margins(parts, body)


def _by_id(parts: Parts, pattern: str, key: str) -> dict[str | None, Element]:
    entries = (entry for name in names(parts, pattern) for entry in parse(parts[name]))
    return {found: entry for entry in entries if (found := attribute(entry, key))}


def _mark_run(run: Element, styles: dict[str | None, Element]) -> None:
    if run.find("{*}rPr") is None:
        return
    style = styles.get(attribute(run.find("{*}rPr/{*}rStyle"), "val"))
    alignment = run.find("{*}rPr/{*}vertAlign")
    if alignment is None and style is not None:
        alignment = style.find("{*}rPr/{*}vertAlign")
    for text in run.findall("{*}t"):
        if _is_on(run.find("{*}rPr/{*}vanish")):
            text.text = ""
        elif mark := ALIGNMENTS.get(attribute(alignment, "val") or ""):
            wrap(text, mark)


def _add_margins(parts: Parts, body: Element) -> None:
    for margin in ("header", "footer"):
        found = (_words(parse(parts[name])) for name in names(parts, rf"word/{margin}\d*\.xml"))
        for words in filter(None, dict.fromkeys(found)):
            element = body
            for tag in ("p", "r", "t"):
                element = etree.SubElement(element, sibling_tag(body, tag))
            element.text = f"[{margin.title()}: {words}]"


def _words(root: Element) -> str:
    # A text box has a second copy of its words, for old versions of Word.
    etree.strip_elements(root, "{*}Fallback")
    pieces = (element.text or " " for element in root.iter("{*}t", "{*}p", "{*}tab", "{*}br"))
    return " ".join("".join(pieces).split())


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def mark_slides(parts: Parts) -> None:
    for name in names(parts, r"ppt/(slides|notesSlides)/[^/]+\.xml"):
        with editing(parts, name) as root:
            for run in root.iter("{*}r"):
                baseline = float((attribute(run.find("{*}rPr"), "baseline") or "0").rstrip("%"))
                for text in run.findall("{*}t") if baseline else ():
                    wrap(text, SUPERSCRIPT if baseline > 0 else SUBSCRIPT)


def mark_sheets(parts: Parts) -> None:
    struck = _struck_styles(parts)
    strings: list[Element] = []
    for name in names(parts, r"xl/sharedStrings\.xml"):
        with editing(parts, name) as root:
            _mark_rich_text(root)
            strings = root.findall("{*}si")
    for name in names(parts, r"xl/worksheets/[^/]+\.xml"):
        # A large sheet takes far more memory here than in anydoc, and most need no marks.
        if struck or b"rPr>" in parts[name] or FORMULA_WITHOUT_RESULT.search(parts[name]):
            with editing(parts, name) as root:
                _mark_rich_text(root)
                for cell in root.iter("{*}c"):
                    _mark_cell(cell, struck, strings)


def _struck_styles(parts: Parts) -> dict[str, bool]:
    """Whether each struck cell style shows numbers as they are stored."""
    if "xl/styles.xml" not in parts:
        return {}
    root = parse(parts["xl/styles.xml"])
    fonts = root.iterfind("{*}fonts/{*}font")
    struck = {str(n) for n, font in enumerate(fonts) if _is_on(font.find("{*}strike"))}
    plain = {"0"} | {
        number_format.get("numFmtId")
        for number_format in root.iter("{*}numFmt")
        if number_format.get("formatCode") == "General"
    }
    return {
        str(number): style.get("numFmtId", "0") in plain
        for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        if style.get("fontId") in struck
    }


def _mark_rich_text(root: Element) -> None:
    for run in root.iter("{*}r"):
        for text in run.findall("{*}t"):
            if mark := ALIGNMENTS.get(attribute(run.find("{*}rPr/{*}vertAlign"), "val") or ""):
                wrap(text, mark)
            if _is_on(run.find("{*}rPr/{*}strike")):
                wrap(text, STRUCK)


def _mark_cell(cell: Element, struck: dict[str, bool], strings: list[Element]) -> None:
    value, kind, style = cell.findtext("{*}v"), cell.get("t", "n"), cell.get("s", "0")
    if not value and kind != "str" and (formula := cell.findtext("{*}f")):
        _show(cell, f"={formula}")  # A program wrote the file, and nothing has calculated it.
    elif style in struck:
        if kind == "s" and value:
            value = strings[int(value)].findtext("{*}t")
        elif kind == "inlineStr":
            value = cell.findtext("{*}is/{*}t")
        if value and (kind != "n" or struck[style]):
            _show(cell, STRUCK.around(value))


def _show(cell: Element, text: str) -> None:
    del cell[:]
    cell.set("t", "str")
    etree.SubElement(cell, sibling_tag(cell, "v")).text = text
