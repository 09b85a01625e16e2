import asyncio
import random
import sys

import docx
import psutil
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from chatlane.environment import Environment
from chatlane.messages import Attachment
from chatlane.settings import Settings
from chatlane.worker.models.base import Image
from chatlane.worker.reading import Reader, UnreadableError
from tests.reading.samples import JPEG, pdf, saved, word, word_of, zipped
from tests.waiting import eventually

OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512)
LETTER = "Grüße aus Köln – „schön“, 5 €.\nIt’s José’s café."


def slow_pdf():
    return pdf(*["Hello"] * 30, drawing=b"q Q " * 400_000)


def reading_processes():
    found = []
    for child in psutil.Process().children():
        try:
            if "chatlane.worker.reading.extraction" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            pass
    return found


@pytest.mark.parametrize("kind", ["image", "document"])
async def test_an_image_gets_its_true_type(read, kind):
    assert await read(JPEG, kind=kind, mime="image/png", name="a.png") == Image("image/jpeg", JPEG)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((LETTER, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Total: £25", "cp1252"),
        ("x = 1\n" * 5000 + "# café", "cp1252"),
        ("Привет, это отчёт за март.", "cp1251"),
        ("这是一个测试文件，用于检查编码。", "gbk"),
        ("BMW,ID3,MZ\n1,2,3", "ascii"),
        ('    assert data[:5] == b"%PDF-" +AGE- ~{ab~}', "ascii"),
    ],
    ids=lambda value: value[:12],
)
async def test_text_is_read_as_it_was_saved(read, text, encoding):
    assert await read(text.replace("\n", "\r\n").encode(encoding), name="notes") == text


async def test_a_log_loses_its_colours(read):
    assert await read(b"\x1b[1;31mERROR\x1b[0m disk full") == "ERROR disk full"


@pytest.mark.parametrize("password", [None, ""])
async def test_a_pdf_is_read_page_by_page_whatever_its_name(read, password):
    data = pdf("Rent is due", "", "Signed", field=("Tenant", "Ada"), password=password)
    assert await read(data, name="lease.txt", mime="text/plain") == (
        "[Page 1 of 3]\nRent is due\n[Form field Tenant: Ada]\n\n"
        "[Page 2 of 3]\n[No text: blank or a picture.]\n\n[Page 3 of 3]\nSigned"
    )


async def test_a_pdf_may_start_with_other_bytes(read):
    assert "Rent" in await read(b"\r\n" + pdf("Rent"), name="Lease.PDF")


async def test_a_word_file_is_read_as_word_shows_it(read):
    document = docx.Document()
    price = document.add_paragraph("The price is ")._p
    for xml in (
        "<w:del {}><w:r><w:delText>5</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>7</w:t></w:r></w:ins>",
        "<w:sdt {}><w:sdtContent><w:r><w:t> euros</w:t></w:r></w:sdtContent></w:sdt>",
    ):
        price.append(parse_xml(xml.format(nsdecls("w"))))
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Tea"
    table.cell(0, 2).text = "Stock"
    for cell, text in zip(table.rows[1].cells, ("Green", "a|b", "12\nboxes"), strict=True):
        cell.text = text
    document.add_paragraph("Thanks")
    document.sections[0].footer.paragraphs[0].text = "Draft"
    assert await read(saved(document.save)) == (
        "The price is 7 euros\n| Tea | | Stock |\n| Green | a\\|b | 12 boxes |\nThanks\n\n"
        "[Footer]\nDraft"
    )


@pytest.mark.parametrize("make", [str.encode, pdf, word])
async def test_a_long_file_says_that_it_was_cut(read, make):
    text = await read(make("tea " * 1000), {"CHATLANE_DOCUMENT_CHARS": "1000"})
    assert text[1000:] == "\n\n[Cut here: only the first 1,000 characters of the file were read.]"


async def test_the_limit_follows_a_small_window_and_spares_a_file_that_just_fits(read):
    env = {"CHATLANE_CONTEXT_TOKENS": "4096"}
    assert await read("é".encode() * 8192, env) == "é" * 8192
    assert "first 8,192 characters" in await read("é".encode() * 8193, env)


async def test_a_pdf_of_too_many_pages_says_that_it_was_cut(read):
    text = await read(pdf(*["Tea"] * 501))
    assert "[Page 500 of 501]" in text and text.endswith("first 500 pages of the file were read.]")


UNREADABLE = {
    "empty": (lambda: b"", "it is empty"),
    "blank": (lambda: b" \r\n", "no text in it"),
    "blank word": (word, "no text in it"),
    "scan": (lambda: pdf("", ""), "probably a scan"),
    "locked pdf": (lambda: pdf("Tea", password="secret"), "password"),
    "locked word": (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "half a pdf": (lambda: pdf("Tea")[:300], "damaged"),
    "half a word file": (lambda: word("Tea")[:9000], "damaged"),
    "pdf bomb": (lambda: pdf("Tea", drawing=b" " * 80_000_000), "unpacks to far more"),
    "word bomb": (lambda: zipped("word/a.xml", bytes(70_000_000), word("Tea")), "unpacks to far"),
    "old word": (lambda: OLD_OFFICE, "cannot open this type"),
    "archive": (lambda: zipped("a.txt", "Tea"), "cannot open this type"),
    "spreadsheet": (lambda: zipped("xl/workbook.xml", "<a/>"), "cannot open this type"),
    "noise": (lambda: random.Random(1).randbytes(5000), "cannot open this type"),
    "heic": (lambda: b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64), "JPEG or PNG"),
}


@pytest.mark.parametrize("case", UNREADABLE)
async def test_an_unreadable_file_gets_its_reason(read, case):
    make, reason = UNREADABLE[case]
    with pytest.raises(UnreadableError, match=reason):
        await read(make(), name="report.pdf")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
async def test_a_file_that_takes_too_much_memory_is_given_up(read):
    with pytest.raises(UnreadableError, match="too much memory"):
        await read(word_of(b"<w:p/>" * 10_000_000))


async def test_a_file_that_takes_too_long_is_given_up(read):
    with pytest.raises(UnreadableError, match=r"took over 0\.5 seconds"):
        await read(slow_pdf(), {"CHATLANE_DOCUMENT_SECONDS": "0.5"})
    assert not reading_processes()


async def test_few_are_read_at_once_without_secrets_and_cancelling_ends_them(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "model-secret-1")
    reader, data = Reader(Environment({}), Settings()), slow_pdf()
    reads = [asyncio.create_task(reader.read(Attachment("document", ""), data)) for _ in range(5)]
    await eventually(lambda: len(reading_processes()) >= 2)
    await asyncio.sleep(0.3)
    assert ["OPENAI_API_KEY" in child.environ() for child in reading_processes()] == [False] * 2
    for task in reads:
        task.cancel()
    await asyncio.wait(reads)
    assert not reading_processes()
    assert await reader.read(Attachment("document", ""), b"Tea") == "Tea"
