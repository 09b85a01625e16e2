"""Cuts a reply into Telegram messages, and reshapes one that Telegram turns down. Pure."""

from msgspec import Struct
from msgspec.structs import replace

from chatlane.messages import Button, File, Reply
from chatlane.platforms.telegram.failures import Failure
from chatlane.platforms.telegram.formatting import chunks_of, entities_of, without_formatting
from chatlane.text import Document, document_of

MAX_PHOTO_BYTES = 10 * 10**6
MAX_UPLOAD_BYTES = 50 * 10**6
_SHORTEST_HALVED = 256


class Photo(Struct, frozen=True):
    file: File


Payload = Document | Photo | File


class Part(Struct, frozen=True):
    payload: Payload
    reply_to: str | None = None
    buttons: tuple[Button, ...] = ()


def parts_of(reply: Reply) -> list[Part]:
    payloads = [*chunks_of(document_of(reply)), *map(_payload_of, reply.files)]
    return _framed(payloads, reply.reply_to, reply.buttons)


def substitutes(part: Part, failure: Failure) -> list[Part] | None:
    """What to send in place of a part that failed this way, if anything can help."""
    payloads: list[Payload]
    match part.payload, failure:
        case Document(), Failure.EMPTY:
            return []
        case Document() as chunk, Failure.BAD_FORMATTING if entities_of(chunk):
            payloads = [*chunks_of(without_formatting(chunk))]
        case Document() as chunk, Failure.TOO_LONG if len(chunk.text) >= _SHORTEST_HALVED:
            payloads = [*chunks_of(chunk, len(chunk.text) * 2 // 3)]
        case Photo(file), Failure.REFUSED | Failure.FILE_TOO_BIG:
            payloads = [file]  # such as a picture too long and narrow for a photo
        case File() as file, Failure.FILE_TOO_BIG:
            payloads = [_notice(file, "is too big for Telegram")]
        case _:
            return None
    return _framed(payloads, part.reply_to, part.buttons)


def _payload_of(file: File) -> Payload:
    if not file.data:
        return _notice(file, "is empty")
    if len(file.data) > MAX_UPLOAD_BYTES:
        return _notice(file, f"is over Telegram's limit of {MAX_UPLOAD_BYTES // 10**6} MB")
    is_photo = file.mime in ("image/jpeg", "image/png") and len(file.data) <= MAX_PHOTO_BYTES
    return Photo(file) if is_photo else file


def _notice(file: File, problem: str) -> Document:
    return document_of(Reply(f"The file {file.name[:200]} {problem}, so I could not send it."))


def _framed(
    payloads: list[Payload], reply_to: str | None, buttons: tuple[Button, ...]
) -> list[Part]:
    parts = [Part(payload) for payload in payloads]
    if parts:
        parts[0] = replace(parts[0], reply_to=reply_to)
        parts[-1] = replace(parts[-1], buttons=buttons)
    return parts
