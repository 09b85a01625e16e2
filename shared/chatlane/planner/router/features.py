"""What the model sees of a message. Training uses this too: retrain after any change."""

import re
from collections.abc import Set
from functools import lru_cache
from itertools import combinations, pairwise
from zlib import crc32

from msgspec import Struct

from chatlane.planner.router.lexicon import UNKNOWN

BUCKETS = 200_003
# "grammar" is listed only so that "the" and "of" do not count as subject matter.
_UNNAMED = (UNKNOWN, "grammar")

# Marks of pasted code. Each starts at a literal or a single character and has a bounded length.
_CODE_SHAPE = re.compile(
    r"(?=[.`{}=:)]|\w[A-Z_(])"  # True of every mark, and it rules out most places in one step.
    r"(?:(?P<exception>[a-z](?:Error|Exception)\b)"
    r"|(?P<identifier>[a-z][A-Z][a-z]|[a-z]_[a-z])"
    r"|(?P<call>\w\((?:\)|[\w'\"]))"
    r"|(?P<file>\.(?:py|jsx?|tsx?|java|go|rs|cpp|c|h|cs|rb|php|kt)\b)"
    r"|(?P<syntax>[`{}]|=>|==|::|\);))"
)


class Group(Struct, frozen=True, gc=False):
    """Features of one kind, as hash buckets, and the value that each of them takes."""

    buckets: Set[int]
    value: float


def extract(text: str, words: list[str], concepts: list[str]) -> list[Group]:
    """Describe a clipped message by its spelling, its wording and its concepts."""
    spelling: set[int] = set().union(*map(_spell, words))
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    wording = _hash([*map("word ".__add__, words), *pairs])
    meaning = _meaning(text, concepts)
    # Scaled so that a long message weighs about as much as a short one.
    return [
        Group(spelling, 1.4 / (len(spelling) + 4) ** 0.5),
        Group(wording, 1.5 / (len(wording) + 1) ** 0.5),
        Group(meaning, 0.3),
    ]


@lru_cache(maxsize=4096)
def _spell(word: str) -> tuple[int, ...]:
    """Each run of three and of four letters. Most of any message is words seen before."""
    if len(word) < 3:
        return ()
    padded = f"<{word}>"
    runs = [padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)]
    return tuple(_hash(runs))


def _meaning(text: str, concepts: list[str]) -> frozenset[int]:
    named = sorted([concept for concept in concepts if concept not in _UNNAMED])
    shapes = frozenset([str(shape.lastgroup) for shape in _CODE_SHAPE.finditer(text)])
    # Few unknown words means little subject matter of its own, as in a follow-up.
    unknown = min(concepts.count(UNKNOWN).bit_length(), 4)
    ends = f"opens = {concepts[:1]}", f"closes = {concepts[-1:]}"
    return _describe(tuple(named), shapes, unknown, ends)


@lru_cache(maxsize=1024)
def _describe(
    named: tuple[str, ...], shapes: frozenset[str], unknown: int, ends: tuple[str, str]
) -> frozenset[int]:
    """There are few concepts, so most messages are described like an earlier one."""
    found = shapes.union(named)
    features = [
        f"unknown = {unknown}",
        *ends,
        *(f"has = {concept}" for concept in found),
        *(f"twice = {concept}" for concept in found if named.count(concept) > 1),
        *(f"{concept} among {unknown}" for concept in found),
        *(f"{first} with {second}" for first, second in combinations(sorted(found), 2)),
    ]
    return frozenset(_hash(features))


def _hash(features: list[str]) -> set[int]:
    # No feature holds a line break. JSON can deliver half of a surrogate pair.
    encoded = "\n".join(features).encode("utf-8", "replace").split(b"\n")
    # Not hash(), which differs between processes.
    return {checksum % BUCKETS for checksum in map(crc32, encoded)}
