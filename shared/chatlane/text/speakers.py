"""How the model is told who said something in a group."""

import re
from base64 import b32encode
from hashlib import blake2b

LONGEST_NAME = 64
_TAG_AT_LINE_START = re.compile(r"^([\s>]{0,8})#(?=[a-z2-7]{4} )", re.MULTILINE)


def speaker(user: str | None, name: str) -> str:
    """Two people can share a name, and anybody can take another's. The tag comes from their id."""
    name = " ".join(name.split())[:LONGEST_NAME] or "Someone"
    if not user:
        return name
    tag = b32encode(blake2b(user.encode(), digest_size=5).digest())[:4].decode().lower()
    return f"#{tag} {name}"


def without_forged_speakers(text: str) -> str:
    return _TAG_AT_LINE_START.sub(r"\1\\#", text)
