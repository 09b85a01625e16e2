"""The parts of signal-cli's JSON that the adapter reads. It writes null for what it lacks."""

from typing import Any

from msgspec import Struct


class Json(Struct, frozen=True, rename="camel"):
    pass


class Contact(Json, frozen=True):
    number: str | None = None
    uuid: str | None = None


class Mention(Contact, frozen=True):
    start: int = 0
    """In UTF-16 units, like `length`."""
    length: int = 0


class File(Json, frozen=True):
    id: str | None = None
    content_type: str | None = None
    filename: str | None = None
    size: int | None = None


class Quoted(Json, frozen=True):
    author_number: str | None = None
    author_uuid: str | None = None
    text: str | None = None
    mentions: tuple[Mention, ...] = ()
    attachments: tuple[File, ...] = ()


class Group(Json, frozen=True):
    group_id: str


class DataMessage(Json, frozen=True):
    message: str | None = None
    group_info: Group | None = None
    mentions: tuple[Mention, ...] = ()
    quote: Quoted | None = None
    attachments: tuple[File, ...] = ()
    view_once: bool = False
    sticker: Any = None
    contacts: Any = None
    poll_create: Any = None
    payment: Any = None


class Envelope(Json, frozen=True):
    timestamp: int = 0
    """Milliseconds by the author's clock. With the author, it identifies the message."""
    server_received_timestamp: int | None = None
    source_uuid: str | None = None
    source_number: str | None = None
    source_name: str | None = None
    data_message: DataMessage | None = None


class Received(Json, frozen=True):
    account: str | None = None
    envelope: Envelope = Envelope()
    exception: dict[str, Any] | None = None


class Result(Json, frozen=True):
    """How a send fared with one recipient."""

    type: str
    retry_after_seconds: float | None = None


class Results(Json, frozen=True):
    results: tuple[Result, ...] = ()


class ErrorData(Json, frozen=True):
    response: Results = Results()


class RpcError(Json, frozen=True):
    code: int
    message: str | None = None
    data: ErrorData | None = None


class FileData(Json, frozen=True):
    data: bytes
