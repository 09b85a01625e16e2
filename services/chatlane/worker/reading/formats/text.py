"""Text and code, in the encodings that editors save."""

import io
import re
from collections.abc import Iterator

import chardet

from chatlane.worker.reading.errors import UnreadableError
from chatlane.worker.reading.formats import UNSUPPORTED

MOST_BYTES_PER_CHAR = 8  # A Windows line ending in UTF-32.
TERMINAL_COLOUR = re.compile(rb"\x1b\[[0-9;]+m")  # With these, a log counts as binary.
# Rarer ones would win by chance on a file with few accents.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1258)),
    *("koi8-r", "gb18030", "big5", "cp932", "euc-jp", "cp949"),
)


def read(data: bytes, max_chars: int) -> Iterator[str]:
    data = TERMINAL_COLOUR.sub(b"", data)
    wanted = max_chars + 1
    found = chardet.detect(
        data, max_bytes=wanted * MOST_BYTES_PER_CHAR, include_encodings=ENCODINGS
    )
    if not found["encoding"]:
        raise UnreadableError(UNSUPPORTED)
    yield io.TextIOWrapper(io.BytesIO(data), found["encoding"], errors="replace").read(wanted)
