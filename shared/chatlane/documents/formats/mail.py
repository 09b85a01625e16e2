"""An e-mail: who wrote to whom, its text, and its attachments."""

import email
import email.policy
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from email.message import MIMEPart
from pathlib import PurePath

from chatlane.documents.document import DAMAGED, Document, UnreadableError
from chatlane.documents.formats import web

HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")

Read = Callable[[bytes, str, int], Document]


def read(data: bytes, max_pictures: int, read_file: Read) -> Document:
    message = email.message_from_bytes(data.removeprefix(BOM_UTF8), policy=email.policy.default)
    sections = ["\n".join(f"{name}: {message[name]}" for name in HEADERS if message[name])]
    pictures: list[bytes] = []
    body = message.get_body(("html", "plain"))
    if body is not None:
        text = web.text_of(body)
        sections.append(web.markdown(text) if body.get_content_subtype() == "html" else text)
    for part in _attachments(message, body):
        name = part.get_filename() or part.get_content_type()
        try:
            content, extension = _file(part)
            document = read_file(content, extension, max_pictures - len(pictures))
        except UnreadableError as error:
            sections.append(f"[Attachment {name} was not read: {error}]")
        except (MemoryError, ImportError):
            raise
        except Exception:  # Parsers raise all sorts, and the rest of the mail is still of use.
            sections.append(f"[Attachment {name} was not read: {DAMAGED}]")
        else:
            shown = document.pictures[: max_pictures - len(pictures)]
            pictures += shown
            text = document.text or f"[A picture, which is {'attached' if shown else 'not shown'}.]"
            sections.append(f"[Attachment {name}]\n\n{text}")
    return Document("\n\n".join(section.strip() for section in sections), tuple(pictures))


def _attachments(part: MIMEPart, body: MIMEPart | None) -> Iterator[MIMEPart]:
    # A multipart whose boundary is missing has no parts, but still has its text.
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        if part is not body:
            yield part
        return
    is_choice = part.get_content_subtype() == "alternative"
    for inner in part.iter_parts():
        is_same_text = inner.get_content_type() in ("text/plain", "text/html")
        if not (is_choice and is_same_text):
            yield from _attachments(inner, body)


def _file(part: MIMEPart) -> tuple[bytes, str]:
    extension = PurePath(part.get_filename() or "").suffix[1:].lower()
    if part.get_content_type() == "message/rfc822":
        return part.get_content().as_bytes(), "eml"
    if part.get_content_maintype() == "text":
        return web.text_of(part).encode(), extension or part.get_content_subtype()
    return web.bytes_of(part), extension
