"""Builds the files that the tests send."""

import io
import zipfile

import docx
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject, TextStringObject

JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(64)
OGG = b"OggS\0\2" + bytes(22) + b"OpusHead" + bytes(64)


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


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
        writer.add_annotation(0, _names(Subtype="/Widget", FT="/Tx", T=name, V=value))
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


def word_of(body):
    """A Word file with this XML as its body."""
    original, buffer = zipfile.ZipFile(io.BytesIO(word())), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in original.namelist():
            archive.writestr(name, original.read(name).replace(b"<w:body>", b"<w:body>" + body))
    return buffer.getvalue()


def zipped(name, content, into=b""):
    buffer = io.BytesIO(into)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()
