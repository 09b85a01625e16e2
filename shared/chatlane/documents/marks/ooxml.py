"""Word and PowerPoint files."""

from itertools import islice

from lxml import etree

from chatlane.documents.marks.marks import (
    PICTURE,
    SUBSCRIPT,
    SUPERSCRIPT,
    Element,
    Parts,
    attribute,
    comment,
    editing,
    names,
    parse,
    replace,
    sibling_tag,
    wrap,
)
from chatlane.documents.marks.symbols import BOXES, UNKNOWN, as_shown, is_symbol_font

ALIGNMENTS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}
RAISED_HALF_POINTS = 5
"""Less than this only lines text up with its neighbours."""


def mark_word(parts: Parts) -> None:
    styles = _by_id(parts, r"word/styles\d*\.xml", "styleId")
    comments = _by_id(parts, r"word/comments\d*\.xml", "id")
    for name in names(parts, r"word/(document|footnotes|endnotes)\d*\.xml"):
        with editing(parts, name) as root:
            for run in list(root.iter("{*}r")):
                _mark_run(run, styles)
            _spell_out(root)
            for reference in list(root.iter("{*}commentReference")):
                if (found := comments.get(attribute(reference, "id"))) is not None:
                    reference.tag = sibling_tag(reference, "t")
                    reference.text = comment(attribute(found, "author"), words_in(found))
            for body in root.iterfind("{*}body"):
                _add_margins(parts, body)


def _by_id(parts: Parts, pattern: str, key: str) -> dict[str | None, Element]:
    entries = (entry for name in names(parts, pattern) for entry in parse(parts[name]))
    return {found: entry for entry in entries if (found := attribute(entry, key))}


def _spell_out(root: Element) -> None:
    """Gives a text to the elements that are seen but have none."""
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        replace(hyphen, sibling_tag(hyphen, "t"), "-")
    for sign in list(root.iter("{*}sym")):
        code, font = chr(int(attribute(sign, "char") or "20", 16)), attribute(sign, "font")
        replace(
            sign, sibling_tag(sign, "t"), as_shown(code, font) if is_symbol_font(font) else UNKNOWN
        )
    for field in list(root.iterfind(".//{*}fldChar/{*}ffData/{*}checkBox")):
        state = next(field.iter("{*}checked"), field.find("{*}default"))
        _add_before(field, BOXES[is_on(state)])
    for field in list(root.iterfind(".//{*}fldChar/{*}ffData/{*}ddList")):
        chosen = int(attribute(field.find("{*}result"), "val") or 0)
        for entry in field.findall("{*}listEntry")[chosen : chosen + 1]:
            _add_before(field, attribute(entry, "val") or "")
    for drawing in list(root.iter("{*}drawing")):
        has_description = attribute(drawing.find("*/{*}docPr"), "descr")
        if drawing.find(".//{*}pic") is not None and not has_description:
            _add_before(drawing, PICTURE)


def _add_before(inner: Element, text: str) -> None:
    """In a run of its own, since anydoc reads nothing between a field's start and its result."""
    for run in islice(inner.iterancestors("{*}r"), 1):
        run.addprevious(added := etree.Element(run.tag))
        etree.SubElement(added, sibling_tag(run, "t")).text = text


def _mark_run(run: Element, styles: dict[str | None, Element]) -> None:
    if run.find("{*}rPr") is None:
        return
    style = styles.get(attribute(run.find("{*}rPr/{*}rStyle"), "val"))
    alignment = run.find("{*}rPr/{*}vertAlign")
    if alignment is None and style is not None:
        alignment = style.find("{*}rPr/{*}vertAlign")
    height = (attribute(run.find("{*}rPr/{*}position"), "val") or "").strip()
    is_raised = height.isdigit() and int(height) >= RAISED_HALF_POINTS
    mark = ALIGNMENTS.get(attribute(alignment, "val") or "", SUPERSCRIPT if is_raised else None)
    for text in run.findall("{*}t"):
        text.text = as_shown(text.text or "", attribute(run.find("{*}rPr/{*}rFonts"), "ascii"))
        if is_on(run.find("{*}rPr/{*}vanish")):
            text.text = ""
        elif mark:
            wrap(text, mark)


def _add_margins(parts: Parts, body: Element) -> None:
    for margin in ("header", "footer"):
        found = (words_in(parse(parts[name])) for name in names(parts, rf"word/{margin}\d*\.xml"))
        for words in filter(None, dict.fromkeys(found)):
            element = body
            for tag in ("p", "r", "t"):
                element = etree.SubElement(element, sibling_tag(body, tag))
            element.text = f"[{margin.title()}: {words}]"


def words_in(root: Element) -> str:
    # A text box has a second copy of its words, for old versions of Word.
    etree.strip_elements(root, "{*}Fallback")
    pieces = (element.text or " " for element in root.iter("{*}t", "{*}p", "{*}tab", "{*}br"))
    return " ".join("".join(pieces).split())


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def mark_slides(parts: Parts) -> None:
    for name in names(parts, r"ppt/(slides|notesSlides)/[^/]+\.xml"):
        with editing(parts, name) as root:
            for run in root.iter("{*}r"):
                baseline = float((attribute(run.find("{*}rPr"), "baseline") or "0").rstrip("%"))
                for text in run.findall("{*}t"):
                    text.text = _slide_text(run, text.text or "")
                    if baseline:
                        wrap(text, SUPERSCRIPT if baseline > 0 else SUBSCRIPT)


def _slide_text(run: Element, text: str) -> str:
    """A run has one font for its letters, and another for the signs that were inserted."""
    letters, signs = (
        attribute(run.find(f"{{*}}rPr/{{*}}{n}"), "typeface") for n in ("latin", "sym")
    )
    return "".join(as_shown(char, signs if char >= "\uf000" else letters) for char in text)
