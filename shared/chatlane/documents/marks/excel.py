"""Excel files."""

import posixpath
import re
from collections.abc import Callable, Iterator

from lxml import etree

from chatlane.documents.marks.marks import (
    STRUCK,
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
from chatlane.documents.marks.ooxml import ALIGNMENTS, is_on, words_in

SHEETS = r"xl/worksheets/[^/]+\.xml"
FORMULA_WITHOUT_RESULT = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")
COLOUR_WITHOUT_SIGN = re.compile(
    r"\A([^;]*;\[(?:[a-z]{3,7}|color ?\d+)\])(?=(?:\[[^]]*\]|_.|[^;(\[_-])*(?:;|\Z))", re.I
)
THREAD_PREAMBLE = re.compile(r"\A\[Threaded comment\].*?Comment:\s*", re.DOTALL)
NUMBERED_ROW = re.compile(r"^\| #(\d+) \| (.*) \|$", re.MULTILINE)

Convert = Callable[[Parts], str]


def mark(parts: Parts, convert: Convert) -> None:
    """`convert` reads a workbook. It is asked how the numbers that need a mark are shown."""
    struck = set()
    for name in names(parts, r"xl/styles\.xml"):
        with editing(parts, name) as root:
            struck = _struck_styles(root)
            for style in root.iter("{*}numFmt"):  # Some tell a negative number by its colour alone.
                code = style.get("formatCode", "")
                style.set("formatCode", COLOUR_WITHOUT_SIGN.sub(r"\1-", code))
    strings: list[Element] = []
    for name in names(parts, r"xl/sharedStrings\.xml"):
        with editing(parts, name) as root:
            _mark_rich_text(root)
            strings = root.findall("{*}si")
    for name in names(parts, SHEETS):
        notes, boxes, xml = dict(_comments(parts, name)), list(_boxes(parts, name)), parts[name]
        # A large sheet takes far more memory here than in anydoc, and most need no marks.
        if not (struck or notes or boxes or b"rPr>" in xml or FORMULA_WITHOUT_RESULT.search(xml)):
            continue
        with editing(parts, name) as root:
            _mark_rich_text(root)
            marked = []
            for cell in root.iter("{*}c"):
                formula = cell.findtext("{*}f")
                if formula and not cell.findtext("{*}v") and cell.get("t") != "str":
                    _show(cell, f"={formula}")  # A program wrote it, and nothing has calculated it.
                if cell.get("s", "0") in struck or cell.get("r") in notes:
                    marked.append(cell)
            numbers = _as_formatted(parts, name, marked, convert)
            for cell in marked:
                text = numbers.get(cell) or _stored_text(cell, strings)
                text = STRUCK.around(text) if text and cell.get("s", "0") in struck else text
                _show(cell, text + notes.pop(cell.get("r", ""), ""))
            # A comment on an empty cell has no cell to stand in.
            _add_rows(root, [*notes.values(), *boxes])


def _struck_styles(styles: Element) -> set[str]:
    fonts = styles.iterfind("{*}fonts/{*}font")
    struck = {str(n) for n, font in enumerate(fonts) if is_on(font.find("{*}strike"))}
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in cell_styles if style.get("fontId") in struck}


def _mark_rich_text(root: Element) -> None:
    for run in root.iter("{*}r"):
        for text in run.findall("{*}t"):
            if found := ALIGNMENTS.get(attribute(run.find("{*}rPr/{*}vertAlign"), "val") or ""):
                wrap(text, found)
            if is_on(run.find("{*}rPr/{*}strike")):
                wrap(text, STRUCK)


def _linked(parts: Parts, sheet: str, kind: str) -> Iterator[Element]:
    folder, name = posixpath.split(sheet)
    for link in parse(parts.get(f"{folder}/_rels/{name}.rels") or b"<none/>"):
        path = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        if link.get("Type", "").endswith(f"/{kind}") and path in parts:
            yield parse(parts[path])


def _comments(parts: Parts, sheet: str) -> Iterator[tuple[str, str]]:
    """By cell. Excel also saves each thread of comments here, under an id for an author."""
    for root in _linked(parts, sheet, "comments"):
        authors = {str(n): author.text or "" for n, author in enumerate(root.iter("{*}author"))}
        for note in root.iter("{*}comment"):
            author = authors.get(note.get("authorId", ""), "")
            text = THREAD_PREAMBLE.sub("", words_in(note))
            yield note.get("ref", ""), comment(None if author.startswith("tc=") else author, text)


def _boxes(parts: Parts, sheet: str) -> Iterator[str]:
    for root in _linked(parts, sheet, "drawing"):
        for words in filter(None, map(words_in, list(root.iter("{*}txBody")))):
            yield f"[Text box: {words}]"


def _as_formatted(
    parts: Parts, sheet: str, cells: list[Element], convert: Convert
) -> dict[Element, str]:
    """Reads a workbook that holds only the numbers and dates among `cells`, one to a row."""
    numbers = [cell for cell in cells if cell.get("t", "n") in ("n", "b") and cell.findtext("{*}v")]
    if not numbers:
        return {}
    root = etree.Element(sibling_tag(numbers[0], "worksheet"))
    rows = _add(root, "sheetData")
    empty = etree.tostring(root)
    for position, number in enumerate(numbers):
        row = _add(rows, "row")
        _show(_add(row, "c"), f"#{position}")
        copy = _add(row, "c")
        copy.attrib.update({"s": number.get("s", "0"), "t": number.get("t", "n")})
        _add(copy, "v").text = number.findtext("{*}v")
    frame = names(parts, r"\[Content_Types\]\.xml|_rels/.*|xl/(_rels/)?(workbook|styles)\..*")
    workbook = {name: parts[name] for name in frame} | dict.fromkeys(names(parts, SHEETS), empty)
    text = convert(workbook | {sheet: etree.tostring(root)})
    return {numbers[int(position)]: shown for position, shown in NUMBERED_ROW.findall(text)}


def _stored_text(cell: Element, strings: list[Element]) -> str:
    value = cell.findtext("{*}v") or ""
    holder = strings[int(value)] if value and cell.get("t") == "s" else cell.find("{*}is")
    if holder is None:
        return value
    pieces = (*holder.iterfind("{*}t"), *holder.iterfind("{*}r/{*}t"))
    return "".join(piece.text or "" for piece in pieces)


def _add_rows(sheet: Element, texts: list[str]) -> None:
    for rows in sheet.iterfind("{*}sheetData"):
        for text in texts:
            _show(_add(_add(rows, "row"), "c"), text)


def _add(parent: Element, tag: str) -> Element:
    return etree.SubElement(parent, sibling_tag(parent, tag))


def _show(cell: Element, text: str) -> None:
    del cell[:]
    cell.set("t", "str")
    _add(cell, "v").text = text
