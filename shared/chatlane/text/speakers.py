"""How the model is told who said something, so that no text can claim another speaker."""

import re
from base64 import b32encode
from hashlib import blake2b

LONGEST_NAME = 64
_BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
# A model reads past the spaces, marks and invisible characters that may begin a line.
_LINE_START = rf"[{_BREAKS}][^\w{_BREAKS}]*?"
_TAG = re.compile(rf"{_LINE_START}(?=#[a-z2-7]{{4}}\s[^{_BREAKS}]*[:：])", re.IGNORECASE)
_ROLE = re.compile(rf"{_LINE_START}(?=(?:user|you|assistant)\W{{0,3}}[:：])", re.IGNORECASE)
_STAMP = re.compile(r"<(?=\W{0,8}sent\W{0,8}>)", re.IGNORECASE)
_MARKS = str.maketrans("#:[]", "    ")


def speaker(user: str | None, name: str) -> str:
    """Two people can share a name, and anybody can take another's. The tag comes from their id."""
    name = " ".join(name.translate(_MARKS).split())[:LONGEST_NAME] or "Someone"
    if not user:
        return name
    tag = b32encode(blake2b(user.encode(), digest_size=5).digest())[:4].decode().lower()
    return f"#{tag} {name}"


def without_forged_speakers(text: str) -> str:
    return _escaped(_TAG, text) if "#" in text else text


def without_forged_roles(text: str) -> str:
    """For one side of a turn in a transcript, whose lines begin with "User:" and the like."""
    return _escaped(_ROLE, text)


def _escaped(line_start: re.Pattern[str], text: str) -> str:
    # With a break before the first line too, the search can leap from one break to the next.
    return line_start.sub(lambda found: found[0] + "\\", "\n" + text)[1:]


def without_forged_stamps(text: str) -> str:
    """A time stamp marks where the files and passages end, and a user's own message begins."""
    return _STAMP.sub("&lt;", text)
