"""The two forms in which the ranker sees text: an encoded text to find, and a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chatlane.planner.ranking.embedding import DIMENSIONS, Floats, as_rows
from chatlane.planner.ranking.terms import analyse
from chatlane.planner.words import MESSAGE_CHARS, clip

ENCODING = 1
"""The first byte of an encoded text. Raise it with any change to the terms or the embedding."""
HEADER_BYTES = 1 + DIMENSIONS
POSTING = np.dtype([("key", "<u4"), ("count", "u1")])

TEXT_CHARS = 20_000
BEFORE_CHARS = 600
GRAMMAR_WEIGHT = 0.5
"""What a stop word adds to a text's meaning, beside any other word."""


def encode(text: str) -> bytes:
    """What an `Index` needs of a text: 257 bytes, and 5 for each distinct word.

    It can be stored, to save encoding the text again. It gives away the text's words, so erase
    it with the text. Only the two ends of a text over `TEXT_CHARS` count: split a long one.
    """
    terms, counts, grammar, _ = analyse(clip(text, TEXT_CHARS))
    vectors, weights = [*grammar], [GRAMMAR_WEIGHT] * len(grammar)
    postings: dict[int, int] = {}
    for (key, _, meaning), count in zip(terms, counts, strict=True):
        postings[key] = postings.get(key, 0) + count
        if meaning:
            vectors.append(meaning)
            weights.append(count**0.5)
    vector = np.einsum("t,td->d", np.array(weights, np.float32), as_rows(vectors))
    rounded = np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8)
    rows = np.empty(len(postings), POSTING)
    rows["key"], rows["count"] = [*postings], np.minimum([*postings.values()], 255)
    return b"".join([bytes([ENCODING]), rounded.tobytes(), rows.tobytes()])


def is_current(encoded: bytes) -> bool:
    """Whether this release can read a stored form. If not, encode the text again."""
    whole = len(encoded) >= HEADER_BYTES and (len(encoded) - HEADER_BYTES) % POSTING.itemsize == 0
    return whole and encoded[0] == ENCODING


class QueryPart(NamedTuple):
    """The message, or the turn before it."""

    keys: NDArray[np.uint32]
    weights: Floats
    vectors: Floats
    """One row for each term that has a vector, and then for each stop word."""
    owners: NDArray[np.intp]
    """For each of those terms, its place in `keys`."""
    understood: float
    """How far the embedding can be trusted with this text, from 0 to 1."""


class Query:
    """A message, ready to be scored against any number of indexes.

    `before` is the turn before it, question and answer. It counts at half weight, so that "and
    to Norway?" finds what the conversation is about.
    """

    def __init__(self, text: str, before: str = "") -> None:
        self.message = _part(clip(text, MESSAGE_CHARS))
        self.before = _part(clip(before, BEFORE_CHARS))


def _part(text: str) -> QueryPart | None:
    """None for a text that names no subject."""
    found, _, grammar, is_english = analyse(text)
    terms = list({term.key: term for term in found}.values())
    if not terms:
        return None
    embedded = sum(term.weight for term in terms if term.vector) / sum(t.weight for t in terms)
    return QueryPart(
        keys=np.array([term.key for term in terms], np.uint32),
        weights=np.array([term.weight for term in terms], np.float32),
        vectors=as_rows([*(term.vector for term in terms), *grammar]),
        owners=np.array([at for at, term in enumerate(terms) if term.vector], np.intp),
        understood=embedded * (1.0 if is_english else 0.5),
    )
