"""Word files. python-docx's own `text` skips tracked insertions, form controls and text boxes."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from chatlane.worker.reading.errors import UnreadableError
from chatlane.worker.reading.formats import LOCKED, TOO_LARGE, UNSUPPORTED

MAX_UNPACKED_BYTES = 64 * 2**20
OTHER_PARTS = {
    RELATION.FOOTNOTES: "Footnotes",
    RELATION.ENDNOTES: "Endnotes",
    RELATION.COMMENTS: "Comments",
    RELATION.HEADER: "Header",
    RELATION.FOOTER: "Footer",
}
PARAGRAPH, ROW, CELL = qn("w:p"), qn("w:tr"), qn("w:tc")
TEXTS = {qn("w:t"), qn("m:t")}
SIGNS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
UNSEEN = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    # A second copy of a text box, for old versions of Word.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
LIST_ITEM = f"{qn('w:pPr')}/{qn('w:numPr')}"
COLUMN_SPAN = f"{qn('w:tcPr')}/{qn('w:gridSpan')}"
MAX_COLUMNS = 63
LXML_OUT_OF_MEMORY = 2


def read(data: bytes, max_chars: int) -> Iterator[str]:
    _check_container(data)
    try:
        document = Package.open(io.BytesIO(data)).main_document_part
    except SyntaxError as error:
        if getattr(error, "code", None) == LXML_OUT_OF_MEMORY:
            raise MemoryError from None
        raise
    if "word" not in document.content_type:
        raise UnreadableError(UNSUPPORTED)
    yield from _text(_xml(document))
    for relation, title in OTHER_PARTS.items():
        parts = [rel.target_part for rel in document.rels.values() if rel.reltype == relation]
        for text in dict.fromkeys("".join(_text(_xml(part))).strip() for part in parts):
            if text:
                yield f"\n[{title}]\n{text}\n"


def _check_container(data: bytes) -> None:
    if not data.startswith(b"PK"):
        # Office keeps both its old formats and encrypted new ones in another container.
        is_locked = "EncryptedPackage".encode("utf-16-le") in data
        raise UnreadableError(LOCKED if is_locked else UNSUPPORTED)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "[Content_Types].xml" not in archive.namelist():
        raise UnreadableError(UNSUPPORTED)
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise UnreadableError(TOO_LARGE)


def _xml(part: Any) -> Any:
    return part.element if hasattr(part, "element") else parse_xml(part.blob)


def _text(parent: Any) -> Iterator[str]:
    for element in parent:
        tag = element.tag
        if tag in TEXTS:
            yield element.text or ""
        elif tag in SIGNS:
            yield SIGNS[tag]
        elif tag == PARAGRAPH:
            bullet = "" if element.find(LIST_ITEM) is None else "- "
            yield f"{bullet}{''.join(_text(element))}\n"
        elif tag == ROW:
            yield f"|{''.join(_text(element))}\n"
        elif tag == CELL:
            words = " ".join("".join(_text(element)).split()).replace("|", r"\|")
            yield f" {words} |" + " |" * (_columns(element) - 1)
        elif tag not in UNSEEN:
            yield from _text(element)


def _columns(cell: Any) -> int:
    span = cell.find(COLUMN_SPAN)
    return 1 if span is None else min(int(span.get(qn("w:val"))), MAX_COLUMNS)
