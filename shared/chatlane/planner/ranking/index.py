"""A collection of encoded texts, scored against a query by BM25 and by cosine."""

from collections.abc import Iterable
from math import hypot, log

import numpy as np
from numpy.typing import NDArray

from chatlane.planner.ranking.embedding import DIMENSIONS, Floats, as_rows, weighted_sum
from chatlane.planner.ranking.encoding import (
    GRAMMAR_WEIGHT,
    HEADER_BYTES,
    POSTING,
    Query,
    QueryPart,
    is_current,
)

# BM25's usual constants: how soon repeats of a word stop counting, and how much length counts.
_K1, _B = 1.2, 0.75
# Three texts cannot show which words are common, so rarity is judged as if there were more.
_IMAGINED_TEXTS = 10
# What words weigh beside meaning, and what they weigh where the embedding is of no use.
_WORDS, _WORDS_ALONE = 0.25, 0.8
_BEFORE = 0.5
_GOOD_FIT = 0.7
# A posting is one number, so that postings sort by their term. From its highest bits down, it
# holds the term's key, the text's position and how often the term occurs there.
_KEY_UNIT, _TEXT_UNIT = 2**31, 2**8
MOST_TEXTS = 8_000_000
"""Their positions fit between those two units."""
_TEXTS_AT_ONCE = 1024
"""So that a large index is not in memory twice while it is built."""


class Index:
    """Texts in the order they were added. It holds only what `encode` made of them.

    A score is about 0 for an unrelated text, 0.3 for one on the same subject, and 1 for one
    that says the same. Scores compare across indexes, so a fixed floor can mean "nothing fits".

    To remove a text, build a new index. Build in any thread, but do not add to an index while
    another thread reads it.
    """

    def __init__(self, encoded: Iterable[bytes] = ()) -> None:
        # A bytearray grows in place, where an array would be copied whole.
        self._vectors = bytearray()
        self._postings = bytearray()
        """One for each distinct term of each text, sorted."""
        self._lengths: Floats = np.empty(0, np.float32)
        self._total_length = 0
        self.add(*encoded)

    def __len__(self) -> int:
        return len(self._lengths)

    @property
    def nbytes(self) -> int:
        """The memory that it takes, for sizing a cache of indexes."""
        return len(self._vectors) + len(self._postings) + self._lengths.nbytes

    def add(self, *encoded: bytes) -> None:
        """Append texts. Each call passes over the whole index, so add many in one call."""
        if not encoded:
            return
        if not all(map(is_current, encoded)):
            raise ValueError("A stored text is damaged or from another release. Encode it again.")
        if len(self) + len(encoded) > MOST_TEXTS:
            raise ValueError(f"An index holds up to {MOST_TEXTS:,} texts. Make several.")
        for start in range(0, len(encoded), _TEXTS_AT_ONCE):
            self._vectors += _unit_vectors(encoded[start : start + _TEXTS_AT_ONCE]).data
        terms = [each[HEADER_BYTES:] for each in encoded]
        lengths = [sum(each[POSTING.itemsize - 1 :: POSTING.itemsize]) for each in terms]
        self._postings += _postings(terms, len(self)).data
        # NumPy's stable sort finds the two sorted runs, and only merges them.
        np.frombuffer(self._postings, np.int64).sort(kind="stable")
        self._lengths = np.concatenate([self._lengths, lengths], dtype=np.float32)
        self._total_length += sum(lengths)

    def scores(self, query: Query) -> Floats:
        """How well each text fits, in the order they were added."""
        scores = self.part_scores(query.message)
        return with_turn_before(scores, self.part_scores(query.before)) if query.before else scores

    def part_scores(self, part: QueryPart | None) -> Floats:
        """How well each text fits the message alone, or the turn before alone."""
        if part is None or not len(self):
            return np.zeros(len(self), np.float32)
        postings = np.frombuffer(self._postings, np.int64)
        ends = [term.key * _KEY_UNIT + rest for term in part.terms for rest in (0, _KEY_UNIT - 1)]
        bounds = postings.searchsorted(ends).tolist()
        found = [postings[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        scores = self._bm25(part, found)
        if part.understood:
            total = len(self) + _IMAGINED_TEXTS
            direction = _direction(part, [len(each) / total for each in found])
            # Not `@`, which starts BLAS threads that spin for longer than the product takes.
            scores += np.vecdot(as_rows(self._vectors), direction)
        return scores

    def _bm25(self, part: QueryPart, found: list[NDArray[np.int64]]) -> Floats:
        """Scaled by the query's length, as a cosine is, so that a long message scores no higher.

        `found` holds each term's postings.
        """
        sizes, total = [*map(len, found)], len(self) + _IMAGINED_TEXTS + 1
        # Inverse document frequency, scaled so that the rarest term has 1.
        rarest = log(total / 1.5)
        weights = [
            term.weight * log(total / ((size or 1) + 0.5)) / rarest
            for term, size in zip(part.terms, sizes, strict=True)
        ]
        share = _WORDS_ALONE + (_WORDS - _WORDS_ALONE) * part.understood
        scale = share * (_K1 + 1) / hypot(1, *weights)
        texts, counts = np.divmod(np.concatenate(found) & (_KEY_UNIT - 1), _TEXT_UNIT)
        per_word = _K1 * _B * len(self) / (self._total_length or 1)
        saturated = counts / (counts + (self._lengths[texts] * per_word + _K1 * (1 - _B)))
        saturated *= np.array([weight * scale for weight in weights]).repeat(sizes)
        return np.bincount(texts, saturated, len(self)).astype(np.float32)


def _unit_vectors(encoded: Iterable[bytes]) -> Floats:
    rounded = np.frombuffer(b"".join([each[1:HEADER_BYTES] for each in encoded]), np.int8)
    vectors = rounded.astype(np.float32).reshape(-1, DIMENSIONS)
    vectors /= np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1))[:, None]
    return vectors


def _postings(terms: list[bytes], first: int) -> NDArray[np.int64]:
    """Sorted, from the encoded terms of the texts from position `first` on."""
    pairs = np.frombuffer(b"".join(terms), POSTING)
    texts = np.arange(first * _TEXT_UNIT, (first + len(terms)) * _TEXT_UNIT, _TEXT_UNIT)
    postings = texts.repeat([len(each) // POSTING.itemsize for each in terms])
    postings += pairs["key"].astype(np.int64) * _KEY_UNIT
    postings += pairs["count"].astype(np.int64)
    postings.sort()
    return postings


def with_turn_before(message: Floats, before: Floats) -> Floats:
    """Add the scores of the turn before, at half weight.

    An answer that quotes a text fits it better than any question can, so those scores are first
    scaled down to those of a good fit. Otherwise a user could never change the subject.
    """
    ceiling = message.max(initial=_GOOD_FIT)
    return np.asarray(message + before * (_BEFORE * ceiling / before.max(initial=ceiling)))


def _direction(part: QueryPart, spread: list[float]) -> Floats:
    """The part's meaning, as a vector whose length is how far it is understood.

    A word counts for less the greater its `spread`, the share of the texts that hold it: the
    shop's name or a speaker's says nothing about which text is meant.
    """
    vector = weighted_sum(
        [term.vector for term in part.terms] + part.grammar,
        [1 - share for term, share in zip(part.terms, spread, strict=True) if term.vector]
        + [GRAMMAR_WEIGHT] * len(part.grammar),
    )
    return vector * (part.understood / (float(vector.dot(vector)) ** 0.5 or 1))
