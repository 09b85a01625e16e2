"""What each format is read as. The readers run in this process, which is far quicker."""

import gzip
import io
import plistlib
import random
from email.message import EmailMessage

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import PdfWriter
from pypdf.annotations import Highlight, Text
from pypdf.generic import ArrayObject, NameObject, RectangleObject

from chatlane.documents import formats
from chatlane.documents.document import MAX_CHARS, MAX_PICTURES, UnreadableError
from tests.reading.samples import FILES, pdf, photo, saved, scan, word, word_of, zipped

OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512)
LETTER = "Grüße aus Köln – „schön“, 5 €.\nIt’s José’s café."
PAGE = (FILES / "tea.html").read_bytes()

HEADING = "# Prices\n"
SCRIPTS = "The café has 10<sup>6</sup> leaves in H<sub>2</sub>O for ~~900~~750 euros"
ROW = "| Green |  | 12 |"
PROSE = (HEADING, "3. Boil\n4. Steep", ROW, "| Black | 7 | 10<sup>2</sup> |")
FOOTNOTE = ("Ask today[^1]", "[^1]: Until March.")
MARGINS = ("[Comment by Ada: Too dear]", "[Footer: Draft]")
SHEETS = (HEADING, SCRIPTS, ROW, "| ~~Black~~ | ~~7~~ | 15.5% |", "# Orders")
SLIDES = (HEADING, SCRIPTS, "Until March.")
OLD = ("in an old format", "Prices", "The café has")
EXPECTED = {
    "pdf": (*PROSE, SCRIPTS, "Until March.", "Draft"),
    "docx": (*PROSE, SCRIPTS, *FOOTNOTE, *MARGINS),
    "odt": (*PROSE, SCRIPTS, *FOOTNOTE, *MARGINS),
    "rtf": (*PROSE, SCRIPTS, *FOOTNOTE, MARGINS[0], "[Footer: Draft"),
    "eml": ("From: José <j@a.example>\nTo: ada@a.example", "Subject: Grüße", *PROSE, SCRIPTS),
    "epub": (*PROSE, SCRIPTS, "Ask today[<sup>1</sup>](#", "Until March."),
    **dict.fromkeys(("html", "mhtml", "webarchive"), (*PROSE, SCRIPTS, "A pot", r"\frac{m}{a}")),
    **dict.fromkeys(("xlsx", "ods"), SHEETS),
    **dict.fromkeys(("pptx", "odp"), SLIDES),
    "doc": (*OLD, ROW, *FOOTNOTE),
    "xls": (*OLD, ROW, "15.5%"),
    "ppt": (*OLD, "Until March."),
    **dict.fromkeys(("txt", "md", "csv"), (LETTER,)),
}


def mail():
    message = EmailMessage()
    message["From"], message["To"] = "José <j@a.example>", "ada@a.example"
    message["Date"], message["Subject"] = "Mon, 02 Mar 2026 09:00:00 +0000", "Grüße"
    message["DKIM-Signature"] = "Unseen"
    message.set_content("Unseen")
    message.add_alternative(PAGE.decode(), subtype="html", cte="base64")
    return message


def sample(extension):
    match extension:
        case "txt" | "md" | "csv":
            return LETTER.encode()
        case "ppt":
            return gzip.decompress((FILES / "tea.ppt.gz").read_bytes())
        case "webarchive":
            archive = {"WebMainResource": {"WebResourceData": PAGE}}
            return plistlib.dumps(archive, fmt=plistlib.FMT_BINARY)
        case "eml":
            return mail().as_bytes()
        case "mhtml":
            message = EmailMessage()
            message.add_related(PAGE.decode(), subtype="html", cte="quoted-printable")
            return message.as_bytes()
    return (FILES / f"tea.{extension}").read_bytes()


def read(data, extension=""):
    return formats.read(data, extension, MAX_PICTURES)


@pytest.mark.parametrize("extension", EXPECTED)
def test_a_document_is_read_as_a_person_sees_it_whatever_its_name(extension):
    document = read(sample(extension), extension)
    assert [part for part in EXPECTED[extension] if part not in document.text] == []
    assert "Unseen" not in document.text or extension in ("doc", "epub")
    assert not document.pictures
    assert read(sample(extension)) == document


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((LETTER, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Total: £25", "cp1252"),
        ("x = 1\n" * 5000 + "# café", "cp1252"),
        ("Привет, это отчёт за март.", "cp1251"),
        ("Привет, это отчёт за март.", "utf-16-le"),
        ("这是一个测试文件，用于检查编码。", "gbk"),
        ("BMW,ID3,MZ\n1,2,3", "ascii"),
        ('    assert data[:5] == b"%PDF-" +AGE- ~{ab~}', "ascii"),
    ],
    ids=lambda value: value[:12],
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding)).text == text


@pytest.mark.parametrize(
    ("log", "text"),
    [
        (b"\x1b[1;31mERROR\x1b[m disk full", "ERROR disk full"),
        (b"\x1b[?25l\x1b[2K\x1b[1G50%\r\x1b[1A100%\x1b(B\x1b7", "50%\n100%"),
        (b"\x1b]0;title\x07See \x1b]8;;https://a.example\x1b\\this\x1b]8;;\x1b\\", "See this"),
        ("\x1b[2KПривет, это отчёт за март.".encode("cp1251"), "Привет, это отчёт за март."),
        ("Ошибка: ".encode() + b"\xff" + " диск".encode(), "Ошибка: \ufffd диск"),
        ("café ошибка".encode()[:-1], "café ошибк\ufffd"),
        (b"old\r\rMac\r\r\ntwice", "old\n\nMac\ntwice"),
        (b"up\n" * 30 + bytes(4096) + b"rebooted", "up\n" * 30 + "rebooted"),
    ],
    ids=["colours", "cursor", "links", "not Unicode", "stray byte", "cut short", "CR", "crash"],
)
def test_a_log_is_read_without_its_noise(log, text):
    assert read(log, "log").text == text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<div>900</div><div>750</div>", "900\n\n750"),
        ("<dl><dt>Tea<dd>12</dl><footer>Ada</footer>", "Tea\n\n12\n\nAda"),
        ("<table><tr><td><h1>Receipt</h1>Paid</table>", "# Receipt\n\nPaid"),
        ("<div>Cups<input value=5>&#1;</div></body></html>Thanks", "Cups 5\n\nThanks"),
        ('10<span style="vertical-align: super">6</span>', "10<sup>6</sup>"),
    ],
)
def test_a_page_keeps_apart_what_a_browser_does(page, text):
    assert read(page.encode(), "html").text == text


def test_a_page_under_a_text_name_or_with_only_scripts_is_read_as_source():
    assert read(PAGE, "txt").text == PAGE.decode().rstrip()
    app = "<html><script>start()</script></html>"
    assert read(app.encode(), "html").text == app


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_read_page_by_page(password):
    data = pdf("Rent is due", "", "Signed", field=("Tenant", "Ada"), password=password)
    first, rest = read(data, "txt").text.split("[Page 2 of 3]")
    assert first.startswith("[Page 1 of 3]\n\nRent is due") and "[Form field Tenant: Ada]" in first
    assert rest == "\n\n[Page 3 of 3]\n\nSigned"


def test_a_reviewers_notes_and_strikes_on_a_pdf_are_read():
    writer = PdfWriter(io.BytesIO(pdf("Pay 900750")))
    box = RectangleObject((70, 798, 87, 809))
    strike = Highlight(rect=box, quad_points=ArrayObject(box[n] for n in (0, 3, 2, 3, 0, 1, 2, 1)))
    strike[NameObject("/Subtype")] = NameObject("/StrikeOut")
    for note in (strike, Text(rect=box, text="Too dear", title_bar="Ada")):
        writer.add_annotation(0, note)
    assert read(saved(writer.write)).text.endswith("Pay ~~900~~750\n\n[Comment by Ada: Too dear]")


def test_a_mails_attachments_are_read_or_named():
    message, forwarded = mail(), EmailMessage()
    forwarded["Subject"] = "Earlier"
    forwarded.set_content("Цена: 5", charset="koi8-r")
    message.add_attachment(forwarded)
    picture = saved(photo().save, "PNG")
    files = {"a.pdf": pdf("Rent"), "b.pdf": b"%PDF-", "c.zip": zipped("a", "b")}
    for name, content in (files | {"d.png": picture, "e.png": picture}).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    document = formats.read(message.as_bytes(), "eml", 1)
    assert len(document.pictures) == 1
    for part in (
        "Subject: Earlier\n\nЦена: 5",
        "[Attachment a.pdf]\n\n[Page 1 of 1]\n\nRent",
        "[Attachment b.pdf was not read: it is damaged",
        "[Attachment c.zip was not read: I cannot open",
        "[Attachment d.png]\n\n[A picture, which is attached.]",
        "[Attachment e.png",
    ):
        assert part in document.text


def test_a_mail_in_plain_utf8_is_read_with_or_without_a_byte_order_mark():
    text = "From: José <j@a.example>\nSubject: Grüße\n\n5 €"
    assert {read(text.encode(name), "eml").text for name in ("utf-8", "utf-8-sig")} == {text}


def test_a_mail_whose_parts_are_not_marked_keeps_its_text():
    data = b"Subject: Tea\nContent-Type: multipart/mixed; boundary=x\n\nRent is due"
    assert read(data, "eml").text.endswith("Rent is due")


def test_a_pdf_may_start_with_other_bytes():
    assert "Rent" in read(b"\r\n" + pdf("Rent"), "pdf").text


def test_a_scan_is_shown_as_pictures_and_says_which_pages_are_not():
    document = formats.read(scan(3), "pdf", 2)
    page = Image.open(io.BytesIO(document.pictures[0]))
    assert (len(document.pictures), page.size) == (2, (1800, 1200))
    assert page.getpixel((10, 10))[0] > 200
    assert document.text.count("attached as a picture") == 2
    assert document.text.endswith("[Page 3 of 3]\n\n[This page is a picture, and was not read.]")


def test_a_word_file_is_read_with_its_changes_accepted_and_its_equations():
    document = docx.Document()
    price = document.add_paragraph("The price is ")._p
    for xml in (
        "<w:del {}><w:r><w:delText>5</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>7</w:t></w:r></w:ins>",
        '<w:sdt {}><w:sdtContent><w:r><w:t xml:space="preserve"> euros </w:t></w:r>'
        "</w:sdtContent></w:sdt>",
        "<m:oMath {}><m:f><m:num><m:r><m:t>m</m:t></m:r></m:num>"
        "<m:den><m:r><m:t>a</m:t></m:r></m:den></m:f></m:oMath>",
    ):
        price.append(parse_xml(xml.format(nsdecls("w", "m"))))
    assert read(saved(document.save)).text == r"The price is 7 euros $\frac{m}{a}$"


def test_a_word_file_cannot_pull_in_a_file_of_the_machine(tmp_path):
    (secret := tmp_path / "secret").write_text("Unseen")
    declaration = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{secret.as_uri()}">]><w:document'
    data = word_of(b"<w:p><w:r><w:t>Tea &x;</w:t></w:r></w:p>", root=declaration.encode())
    text = read(data).text
    assert "Tea" in text and "Unseen" not in text


def test_a_long_file_is_whole_up_to_the_limit_and_then_says_that_it_was_cut():
    assert read(b"x" * MAX_CHARS).text == "x" * MAX_CHARS
    assert read(b"x" * (MAX_CHARS + 1)).text.endswith("characters of the file were read.]")


def test_a_pdf_of_too_many_pages_says_that_it_was_cut():
    text = read(pdf(*["Tea"] * 2001)).text
    assert "[Page 2000 of 2001]" in text and text.endswith("first 2,000 pages were read.]")


UNREADABLE = {
    "empty": (lambda: b"", "it is empty"),
    "blank": (lambda: b" \r\n", "no text in it"),
    "blank word": (word, "no text in it"),
    "blank pdf": (lambda: pdf("", ""), "hold no text"),
    "locked pdf": (lambda: pdf("Tea", password="secret"), "password"),
    "locked word": (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "word bomb": (lambda: zipped("word/a.xml", bytes(2**27), word("Tea")), "unpacks to far"),
    "archive": (lambda: zipped("a.txt", "Tea"), "cannot open this type"),
    "noise": (lambda: random.Random(1).randbytes(5000), "cannot open this type"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_gets_its_reason(case):
    make, reason = UNREADABLE[case]
    with pytest.raises(UnreadableError, match=reason):
        read(make(), "pdf")
