"""The two forms in which the ranker sees text: an encoded text to find, and a query."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chatlane.planner.ranking.embedding import DIMENSIONS, Floats, token_vectors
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
    tokens, weights = [*grammar], [GRAMMAR_WEIGHT] * len(grammar)
    postings = Counter[int]()
    for term, count in zip(terms, counts, strict=True):
        postings[term.key] += count
        tokens += term.tokens
        weights += [count**0.5] * len(term.tokens)
    vector = np.einsum("t,td->d", np.array(weights, np.float32), token_vectors(tokens))
    rounded = np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8)
    rows = np.array([(key, min(count, 255)) for key, count in postings.items()], POSTING)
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
    """One row for each token: those of the terms, then those of the stop words."""
    owners: NDArray[np.intp]
    """For each token of a term, the term's place in `keys`."""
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
    tokens = [token for term in terms for token in term.tokens]
    embedded = sum(term.weight for term in terms if term.tokens) / sum(t.weight for t in terms)
    return QueryPart(
        keys=np.array([term.key for term in terms], np.uint32),
        weights=np.array([term.weight for term in terms], np.float32),
        vectors=token_vectors(tokens + grammar),
        owners=np.repeat(np.arange(len(terms)), [len(term.tokens) for term in terms]),
        understood=embedded * (1.0 if is_english else 0.5),
    )
