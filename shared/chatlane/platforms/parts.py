"""A reply as a row of messages: its text in chunks, then its files. Pure."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from chatlane.messages import Button, File, Reply
from chatlane.text import Document, document_of

REPEAT_MARK = "(possible repeat)"
REPEAT_ENDING = f"\n\n{REPEAT_MARK}"
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f\x7f"\\/\ud800-\udfff]')


class Part(Struct, frozen=True):
    payload: Document | File
    reply_to: str | None = None
    buttons: tuple[Button, ...] = ()
    is_notice: bool = False
    """The core wrote it, not the model."""


def parts_of(
    reply: Reply, chunks_of: Callable[[Document], Sequence[Document]], max_upload_bytes: int
) -> list[Part]:
    """The first part carries the anchor, and the last chunk of text the buttons."""
    chunks = chunks_of(document_of(reply))
    if reply.buttons and not chunks:
        chunks = [Document("Choose one:")]
    payloads = [*chunks, *(_sendable(file, max_upload_bytes) for file in reply.files)]
    return [
        Part(
            payload,
            reply.reply_to if position == 0 else None,
            reply.buttons if position == len(chunks) - 1 else (),
            not reply.markdown,
        )
        for position, payload in enumerate(payloads)
    ]


def unsent_file(file: File, problem: str) -> Document:
    return Document(f"The file {file.name} {problem}, so I could not send it.")


def _sendable(file: File, max_bytes: int) -> Document | File:
    file = File(_UNSAFE_IN_FILE_NAME.sub("_", file.name)[-200:] or "file", file.mime, file.data)
    if not file.data:
        return unsent_file(file, "is empty")
    if len(file.data) > max_bytes:
        return unsent_file(file, f"is over the limit of {max_bytes // 10**6} MB")
    return file
