"""Shapes on which the parser takes quadratic time. Only a model stuck in a loop writes them."""

import re

# Each line that follows costs the parser a step per level.
_OVER_100_LEVELS = re.compile(
    r"\n(?:[ \t]*+(?:>|(?:[-+*]|\d{1,9}[.)])[ \t]|\[\^[^\]\n]*+\]:)){101}"
)
_TABLE_RULE = re.compile(r"^[ \t>|:-]++$", re.MULTILINE)


def is_too_costly(source: str) -> bool:
    return bool(_OVER_100_LEVELS.search("\n" + source)) or _has_too_many_cells(source)


def _has_too_many_cells(source: str) -> bool:
    """The parser pads every short row to the table's width, so cells can outnumber characters."""
    most = 2 * len(source) + 1000
    if source.count("|") * source.count("\n") <= most:
        return False
    cells = sum(
        max((rule.count("|") for rule in _TABLE_RULE.findall(block)), default=0) * block.count("\n")
        for block in source.split("\n\n")
    )
    return cells > most
