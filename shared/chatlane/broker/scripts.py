"""Loads the Lua scripts. Each state change is one script, so it happens whole or not at all.

A script reads its named arguments from `args`, and answers with JSON. A line
`--- use NAME` brings in `lib/NAME.lua` from beside it, or else from the broker's scripts.
"""

import hashlib
import re
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

Result = TypeVar("Result")

LIBRARY = Path(__file__).parent / "lua" / "lib"
USE = re.compile(r"^--- use (\w+)$", re.MULTILINE)


class Script(Generic[Result]):
    def __init__(self, module_file: str, name: str, result: type[Result] | Any) -> None:
        """Load `lua/<name>.lua` from beside `module_file`."""
        folder = Path(module_file).parent / "lua"
        body = (folder / f"{name}.lua").read_text(encoding="utf-8")
        self.source = _link(f"--- use base\n{body}", folder / "lib", set())
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()
        # Not strict, because Redis hands back a hash's numbers as strings.
        self._decoder: msgspec.json.Decoder[Result] = msgspec.json.Decoder(result, strict=False)

    def decode(self, answer: bytes) -> Result:
        return self._decoder.decode(answer)


def _link(source: str, own: Path, linked: set[str]) -> str:
    def library(match: re.Match[str]) -> str:
        if match[1] in linked:
            return ""
        linked.add(match[1])
        file = own / f"{match[1]}.lua"
        file = file if file.exists() else LIBRARY / file.name
        return _link(file.read_text(encoding="utf-8"), own, linked)

    return USE.sub(library, source)


def to_json(value: object) -> str:
    """JSON text, which a script stores without parsing."""
    return msgspec.json.encode(value).decode()


class _Nested:
    def __init__(self, value: object) -> None:
        self.value = value


def nested(value: object) -> object:
    """An argument that a script gets as JSON text, or not at all if it is None.

    It is encoded only when the call leaves, since thousands of calls can be waiting.
    """
    return None if value is None else _Nested(value)


encode_arguments = msgspec.json.Encoder(enc_hook=lambda nested: to_json(nested.value)).encode


def present(**fields: object) -> dict[str, object]:
    """Drop the None values: Lua would read JSON's null as true."""
    return {name: value for name, value in fields.items() if value is not None}
