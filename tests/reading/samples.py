"""Builds the files that the tests send."""

import io
import zipfile
from pathlib import Path

import docx
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    RectangleObject,
    StreamObject,
    TextStringObject,
)

FILES = Path(__file__).with_name("files")
OGG = b"OggS\0\2" + bytes(22) + b"OpusHead" + bytes(64)


def saved(save, *args, **options):
    save(buffer := io.BytesIO(), *args, **options)
    return buffer.getvalue()


def photo(size=(300, 200)):
    """Blue, with a red top left quarter."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1] // 2))
    return image


def scan(pages):
    return saved(photo().save, "PDF", save_all=True, append_images=[photo()] * (pages - 1))


def slow_pdf():
    """Each page draws the same long content, so the file stays small."""
    writer = PdfWriter(io.BytesIO(pdf("Hello", drawing=b"q Q " * 1_000_000)))
    for _ in range(500):
        writer.add_page(writer.pages[0])
    return saved(writer.write)


def pdf(*pages, password=None, field=None, drawing=b""):
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _names(Font=_names(F=font))
        lines = "".join(f"({line}) Tj T* " for line in text.splitlines())
        content = StreamObject()
        content.set_data(drawing + f"BT /F 10 Tf 12 TL 50 800 Td {lines}ET".encode())
        page.replace_contents(content.flate_encode())
    if field:
        name, value = map(TextStringObject, field)
        box = RectangleObject((50, 50, 200, 70))
        widget = _names(Subtype="/Widget", FT="/Tx", T=name, V=value, Rect=box)
        fields = ArrayObject([writer.add_annotation(0, widget).indirect_reference])
        writer.root_object[NameObject("/AcroForm")] = _names(Fields=fields)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    return saved(writer.write)


def _names(**entries):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if type(v) is str else v for k, v in entries.items()}
    )


def word(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document.save)


def word_of(body, root=b"<w:document"):
    """A Word file with this XML as its body."""
    original, buffer = zipfile.ZipFile(io.BytesIO(word())), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in original.namelist():
            xml = original.read(name).replace(b"<w:document ", root + b" ")
            archive.writestr(name, xml.replace(b"<w:body>", b"<w:body>" + body))
    return buffer.getvalue()


def zipped(name, content, into=b""):
    buffer = io.BytesIO(into)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()
