"""What the model sees of a message. Training uses this too: retrain after any change."""

import re
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import NamedTuple
from zlib import crc32

from chatlane.planner.router.lexicon import UNKNOWN

BUCKETS = 200_003
_GRAMMAR = "grammar"  # listed only so that "the" and "of" do not count as subject matter

# Marks of pasted code. Each starts at a literal or a single character and has a bounded length.
_CODE_SHAPE = re.compile(
    r"(?P<exception>[a-z](?:Error|Exception)\b)"
    r"|(?P<identifier>[a-z][A-Z][a-z]|[a-z]_[a-z])"
    r"|(?P<call>\w\((?:\)|[\w'\"]))"
    r"|(?P<file>\.(?:py|jsx?|tsx?|java|go|rs|cpp|c|h|cs|rb|php|kt)\b)"
    r"|(?P<syntax>[`{}]|=>|==|::|\);)"
)


class Group(NamedTuple):
    """Features of one kind, as hash buckets, and the value that each of them takes."""

    buckets: set[int]
    value: float


def extract(text: str, words: list[str], concepts: list[str]) -> list[Group]:
    """Describe a clipped message by its spelling, its wording and its concepts."""
    spelling = _hash(
        padded[start : start + size]
        for padded in [f"<{word}>" for word in words if len(word) > 2]
        for size in (3, 4)
        for start in range(len(padded) - size + 1)
    )
    wording = _hash(
        [f"word {word}" for word in words]
        + [f"{first} {second}" for first, second in pairwise(["^", *words, "$"])]
    )
    meaning = _hash(_describe(text, concepts))
    # Scaled so that a long message weighs about as much as a short one.
    return [
        Group(spelling, 1.4 / (len(spelling) + 4) ** 0.5),
        Group(wording, 1.5 / (len(wording) + 1) ** 0.5),
        Group(meaning, 0.3),
    ]


def _describe(text: str, concepts: list[str]) -> list[str]:
    found = {*concepts, *(str(shape.lastgroup) for shape in _CODE_SHAPE.finditer(text))}
    found -= {UNKNOWN, _GRAMMAR}
    # Few unknown words means little subject matter of its own, as in a follow-up.
    unknown = min(concepts.count(UNKNOWN).bit_length(), 4)
    return [
        f"unknown = {unknown}",
        f"opens = {concepts[:1]}",
        f"closes = {concepts[-1:]}",
        *(f"has = {concept}" for concept in found),
        *(f"twice = {concept}" for concept in found if concepts.count(concept) > 1),
        *(f"{concept} among {unknown}" for concept in found),
        *(f"{first} with {second}" for first, second in combinations(sorted(found), 2)),
    ]


def _hash(features: Iterable[str]) -> set[int]:
    # Not hash(), which differs between processes. JSON can deliver half of a surrogate pair.
    return {crc32(feature.encode("utf-8", "replace")) % BUCKETS for feature in features}
