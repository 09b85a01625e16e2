"""The process that reads one document: `extraction MIME CHARS SECONDS`, from stdin to stdout."""

import importlib
import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

from chatlane.worker.reading.errors import REFUSED, UnreadableError

MAX_MEMORY_BYTES = 2**30
ORPHAN_GRACE_S = 5
FORMATS = {
    "application/pdf": "pdf",
    # A Word file's own parts may lie beyond the bytes that the type was told from.
    "application/zip": "word",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "word",
}
OLD_OFFICE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")


def extract(data: bytes, mime: str, max_chars: int) -> str:
    pieces, length = [], 0
    for piece in _pieces(data, mime, max_chars):
        pieces.append(piece)
        length += len(piece)
        if length > max_chars:
            note = f"[Cut here: only the first {max_chars:,} characters of the file were read.]"
            return f"{''.join(pieces)[:max_chars]}\n\n{note}"
    if not (text := "".join(pieces).rstrip()):
        raise UnreadableError("there is no text in it. If it holds pictures, send them as photos.")
    return text


def _pieces(data: bytes, mime: str, max_chars: int) -> Iterator[str]:
    name = "word" if data.startswith(OLD_OFFICE_SIGNATURE) else FORMATS.get(mime, "text")
    # Each parser takes longer to import than a small file takes to read.
    module = importlib.import_module(f"{__package__}.formats.{name}")
    try:
        yield from module.read(data, max_chars)
    except (UnreadableError, MemoryError):
        raise
    except Exception:  # Parsers raise all sorts on a broken file.
        raise UnreadableError("it is damaged. Save a new copy and send that.") from None


def main(mime: str, max_chars: str, max_seconds: str) -> int:
    signal.alarm(int(float(max_seconds)) + ORPHAN_GRACE_S)  # In case the worker is killed.
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses, as does a system whose limit is lower already.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        status, text = 0, extract(sys.stdin.buffer.read(), mime, int(max_chars))
    except UnreadableError as error:
        status, text = REFUSED, str(error)
    except MemoryError:
        status, text = REFUSED, "reading it takes too much memory. Send a smaller part of it."
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
