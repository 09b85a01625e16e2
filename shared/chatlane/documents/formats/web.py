"""Tells a saved web page from other text, and reads either.

Every text file comes through here, so what only a page needs is imported late.
"""

import re

from chatlane.documents.document import UNSUPPORTED, UnreadableError
from chatlane.documents.formats.text import decode

PAGE_EXTENSIONS = ("html", "htm", "xhtml")
# Many sites export a page under an Office name. Under other names, a page is somebody's source.
UNTELLING_EXTENSIONS = ("", "doc", "xls", "pdf")
PAGE_START = re.compile(r"\s*(<[!?].*?>\s*){0,5}?<(!doctype\s+html|html|table)\b", re.I | re.S)
MHTML_HEADER = re.compile(rb"^content-type:\s*multipart/related", re.I | re.M)
START_LENGTH = 2048


def read(data: bytes, extension: str) -> str:
    if data.startswith(b"bplist00"):
        return _markdown(_from_webarchive(data))
    if extension in ("mht", "mhtml", *UNTELLING_EXTENSIONS) and MHTML_HEADER.search(
        data, 0, START_LENGTH
    ):
        return _markdown(_from_mhtml(data))
    text = decode(data)
    if extension in PAGE_EXTENSIONS or (
        extension in UNTELLING_EXTENSIONS and PAGE_START.match(text, 0, START_LENGTH)
    ):
        return _markdown(text)
    return text


def _markdown(page: str) -> str:
    """A page that shows nothing without its scripts is read as source."""
    from chatlane.documents.formats import office

    return office.read_page(page).strip() or page


def _from_webarchive(data: bytes) -> str:
    import plistlib

    try:
        return decode(plistlib.loads(data)["WebMainResource"]["WebResourceData"])
    except (KeyError, TypeError):
        raise UnreadableError(UNSUPPORTED) from None


def _from_mhtml(data: bytes) -> str:
    import email.policy

    message = email.message_from_bytes(data, policy=email.policy.default)
    page = message.get_body(("html", "plain"))
    content = page.get_payload(decode=True) if page else None
    if not isinstance(content, bytes):
        raise UnreadableError(UNSUPPORTED)
    return decode(content)
