"""Text and code, in the encodings that editors save."""

import codecs
import re

from chatlane.documents.document import UNSUPPORTED, UnreadableError

# ECMA-48: control sequences (colours, the cursor), strings (titles, links), and short escapes.
TERMINAL_CODE = re.compile(
    r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])", re.ASCII
)
CONTROL = re.compile(r"[\0-\x08\x0e-\x1f\x7f]+")
MAX_CONTROL_SHARE = 0.02
# Only common encodings: a rare one could win by chance on a file with few accents.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1258)),
    *("koi8-r", "gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
SAMPLE_BYTES = 2**20


def decode(data: bytes) -> str:
    text = None if data.startswith(WIDE_MARKS) else _as_utf8(data)
    if text is None:
        import chardet  # Importing it takes longer than reading most files.

        sample = data if data.startswith(WIDE_MARKS) else _without_codes(data)
        found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
        if not found["encoding"]:
            raise UnreadableError(UNSUPPORTED)
        text = data.decode(found["encoding"], "replace")
    return re.sub(r"\r\r?\n|\r", "\n", CONTROL.sub("", TERMINAL_CODE.sub("", text)))


def _as_utf8(data: bytes) -> str | None:
    """chardet rules UTF-8 out at one stray byte, which a log that was cut or shared often has."""
    text = TERMINAL_CODE.sub("", data.decode("utf-8-sig", "replace"))
    strays = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - strays
    controls = CONTROL.subn("", text)[1]
    return text if strays <= sound and controls <= len(text) * MAX_CONTROL_SHARE else None


def _without_codes(data: bytes) -> bytes:
    """With a terminal's codes in it, a log counts as binary."""
    return TERMINAL_CODE.sub("", data.decode("latin-1")).encode("latin-1")
