"""A collection of encoded texts, scored against a query by BM25 and by cosine."""

from collections.abc import Iterable

import numpy as np

from chatlane.planner.ranking.embedding import DIMENSIONS, Floats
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


class Index:
    """Texts in the order they were added. It holds only what `encode` made of them.

    A score is about 0 for an unrelated text, 0.3 for one on the same subject, and 1 for one
    that says the same. Scores compare across indexes, so a fixed floor can mean "nothing fits".

    To remove a text, build a new index. Build in any thread, but do not add to an index while
    another thread reads it.
    """

    def __init__(self, encoded: Iterable[bytes] = ()) -> None:
        self._vectors: Floats = np.empty((0, DIMENSIONS), np.float32)
        self._lengths: Floats = np.empty(0, np.float32)
        # One entry for each distinct term of each text, sorted by the term's key.
        self._keys = np.empty(0, np.uint32)
        self._texts = np.empty(0, np.int32)
        self._counts = np.empty(0, np.uint8)
        self.add(*encoded)

    def __len__(self) -> int:
        return len(self._lengths)

    @property
    def nbytes(self) -> int:
        """The memory that it takes, for sizing a cache of indexes."""
        arrays = (self._vectors, self._lengths, self._keys, self._texts, self._counts)
        return sum(array.nbytes for array in arrays)

    def add(self, *encoded: bytes) -> None:
        """Append texts. Each call copies the index, so add many in one call."""
        if not encoded:
            return
        if not all(map(is_current, encoded)):
            raise ValueError("A stored text is damaged or from another release. Encode it again.")
        rounded = np.frombuffer(b"".join(e[1:HEADER_BYTES] for e in encoded), np.int8)
        vectors = np.concatenate([self._vectors, rounded.reshape(-1, DIMENSIONS)])
        added = vectors[len(self) :]
        added /= np.sqrt(np.vecdot(added, added)).clip(min=1)[:, None]

        postings = np.frombuffer(b"".join(e[HEADER_BYTES:] for e in encoded), POSTING)
        sizes = [(len(e) - HEADER_BYTES) // POSTING.itemsize for e in encoded]
        texts = np.repeat(np.arange(len(encoded), dtype=np.int32), sizes)
        lengths = np.bincount(texts, postings["count"], len(encoded))
        order = postings["key"].argsort()
        keys, texts, counts = postings["key"][order], texts[order], postings["count"][order]
        if len(self):
            is_new = np.zeros(len(self._keys) + len(keys), np.bool)
            is_new[self._keys.searchsorted(keys) + np.arange(len(keys))] = True
            keys = _merged(self._keys, keys, is_new)
            texts = _merged(self._texts, texts + len(self), is_new)
            counts = _merged(self._counts, counts, is_new)
        self._vectors, self._keys, self._texts, self._counts = vectors, keys, texts, counts
        self._lengths = np.concatenate([self._lengths, lengths], dtype=np.float32)

    def scores(self, query: Query) -> Floats:
        """How well each text fits, in the order they were added."""
        scores = self.part_scores(query.message)
        return with_turn_before(scores, self.part_scores(query.before)) if query.before else scores

    def part_scores(self, part: QueryPart | None) -> Floats:
        """How well each text fits the message alone, or the turn before alone."""
        if part is None or not len(self):
            return np.zeros(len(self), np.float32)
        starts = self._keys.searchsorted(part.keys)
        sizes = self._keys.searchsorted(part.keys, side="right") - starts
        weight = _WORDS_ALONE + (_WORDS - _WORDS_ALONE) * part.understood
        scores = self._bm25(starts, sizes, self._rarity(sizes) * part.weights) * weight
        if part.understood:
            direction = _direction(part, sizes / (len(self) + _IMAGINED_TEXTS))
            # Not `@`, which starts BLAS threads that spin for longer than the product takes.
            scores += np.vecdot(self._vectors, part.understood * direction)
        return scores

    def _rarity(self, texts_with_term: np.ndarray) -> Floats:
        """BM25's inverse document frequency, scaled so that the rarest term has 1."""
        total = len(self) + _IMAGINED_TEXTS + 1
        rarity = np.log(total / (texts_with_term.clip(min=1) + 0.5)) / np.log(total / 1.5)
        return np.asarray(rarity, np.float32)

    def _bm25(self, starts: np.ndarray, sizes: np.ndarray, weights: Floats) -> Floats:
        """Scaled by the query's length, as a cosine is, so that a long message scores no higher."""
        entries = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        texts, counts = self._texts.take(entries), self._counts.take(entries).astype(np.float32)
        lengths = self._lengths.take(texts) / (self._lengths.mean() or 1)
        saturated = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths))
        scaled = weights / np.sqrt(1 + np.vecdot(weights, weights))
        sums = np.bincount(texts, saturated * np.repeat(scaled, sizes), len(self))
        return sums.astype(np.float32)


def _merged(old: np.ndarray, new: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    merged = np.empty(len(is_new), old.dtype)
    merged[~is_new], merged[is_new] = old, new
    return merged


def with_turn_before(message: Floats, before: Floats) -> Floats:
    """Add the scores of the turn before, at half weight.

    An answer that quotes a text fits it better than any question can, so those scores are first
    scaled down to those of a good fit. Otherwise a user could never change the subject.
    """
    ceiling = message.max(initial=_GOOD_FIT)
    return np.asarray(message + before * (_BEFORE * ceiling / before.max(initial=ceiling)))


def _direction(part: QueryPart, spread: np.ndarray) -> Floats:
    """The part's meaning as a unit vector.

    A word counts for less the greater its `spread`, the share of the texts that hold it: the
    shop's name or a speaker's says nothing about which text is meant.
    """
    weights = np.full(len(part.vectors), GRAMMAR_WEIGHT, np.float32)
    weights[: len(part.owners)] = 1 - spread[part.owners]
    vector: Floats = np.einsum("t,td->d", weights, part.vectors)
    return vector / np.float32(np.linalg.norm(vector) or 1)
