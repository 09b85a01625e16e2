"""Joins a Lua script with its libraries: `--- use lanes/lib` brings in `chatlane/lanes/lib.lua`."""

import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
USE = re.compile(r"^--- use ([\w/]+)$", re.MULTILINE)
# Only a function at the top level starts in the first column. Its whole body is indented.
FUNCTION = re.compile(r"^(?:local )?function ([\w.]+)\(.*\n(?:(?: .*)?\n)*end\n", re.MULTILINE)
COMMENT_LINE = re.compile(r"^ *--.*", re.MULTILINE)
NAME = re.compile(r"(?=\b(\w+)(\.\w+)?)")


def link(source: str) -> str:
    """Each library goes in once, where it is first used."""
    linked: set[str] = set()

    def library(use: re.Match[str]) -> str:
        if use[1] in linked:
            return ""
        linked.add(use[1])
        return USE.sub(library, _read(use[1]))

    return USE.sub(library, source)


def without_unused_functions(source: str) -> str:
    """Redis builds each of a script's functions anew on every call, and most are never called."""
    functions = [*FUNCTION.finditer(source)]
    used = _names_in(FUNCTION.sub("", source))
    while reached := [function for function in functions if function[1] in used]:
        functions = [function for function in functions if function[1] not in used]
        used.update(*(_names_in(function[0]) for function in reached))
    return FUNCTION.sub(lambda function: function[0] if function[1] in used else "", source)


def _names_in(code: str) -> set[str]:
    """For `chats.add`, these are `chats`, `chats.add` and `add`."""
    found = NAME.findall(COMMENT_LINE.sub("", code))
    return {name for first, rest in found for name in (first, first + rest)}


@cache
def _read(library: str) -> str:
    return (PACKAGE / f"{library}.lua").read_text(encoding="utf-8")
