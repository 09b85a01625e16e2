"""Tells a saved web page from mail and other text, and reads a page or a text.

Every text file comes through here, so what only a page needs is imported late.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from chatlane.documents.document import UNSUPPORTED, UnreadableError
from chatlane.documents.formats.text import decode

if TYPE_CHECKING:
    from email.message import MIMEPart

PAGE_EXTENSIONS = ("html", "htm", "xhtml")
# Many sites export a page under an Office name. Under other names, a page is somebody's source.
UNTELLING_EXTENSIONS = ("", "doc", "xls", "pdf")
PAGE_START = re.compile(r"\s*(<[!?].*?>\s*){0,5}?<(!doctype\s+html|html|table)\b", re.I | re.S)
MHTML_HEADER = re.compile(rb"^content-type:\s*multipart/related", re.I | re.M)
START_LENGTH = 2048
HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*+")


def is_mail(data: bytes, extension: str) -> bool:
    """A saved page has a mail's form too, but no recipient."""
    if extension not in UNTELLING_EXTENSIONS:
        return extension == "eml"
    start = HEADERS.match(data)
    names = re.findall(rb"(?m)^[\w-]+", start[0].lower() if start else b"")
    return {b"from", b"to", b"date"}.issubset(names)


def read(data: bytes, extension: str) -> str:
    if data.startswith(b"bplist00"):
        return _from_webarchive(data)
    if extension in ("mht", "mhtml", *UNTELLING_EXTENSIONS) and MHTML_HEADER.search(
        data, 0, START_LENGTH
    ):
        return _from_mhtml(data)
    text = decode(data)
    if extension in PAGE_EXTENSIONS or (
        extension in UNTELLING_EXTENSIONS and PAGE_START.match(text, 0, START_LENGTH)
    ):
        return markdown(text)
    return text


def markdown(page: str, sheets: Sequence[str] = ()) -> str:
    """A page that shows nothing without its scripts is read as source."""
    from chatlane.documents.formats import office

    return office.read_page(page, sheets).strip() or page


def _from_webarchive(data: bytes) -> str:
    import plistlib

    try:
        archive = plistlib.loads(data)
        page = decode(archive["WebMainResource"]["WebResourceData"])
        sheets = [
            each["WebResourceData"].decode(errors="replace")
            for each in archive.get("WebSubresources", ())
            if each.get("WebResourceMIMEType") == "text/css"
        ]
    except (KeyError, TypeError):
        raise UnreadableError(UNSUPPORTED) from None
    return markdown(page, sheets)


def _from_mhtml(data: bytes) -> str:
    import email.policy

    message = email.message_from_bytes(data, policy=email.policy.default)
    if (page := message.get_body(("html", "plain"))) is None:
        raise UnreadableError(UNSUPPORTED)
    sheets = [
        bytes_of(part).decode(errors="replace")
        for part in message.walk()
        if part.get_content_type() == "text/css"
    ]
    return markdown(text_of(page), sheets)


def bytes_of(part: "MIMEPart") -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def text_of(part: "MIMEPart") -> str:
    """In the encoding that the part names, if it names one that fits."""
    content = bytes_of(part)
    with suppress(LookupError, UnicodeError):
        content = content.decode(part.get_content_charset("utf-8")).encode()
    return decode(content)
