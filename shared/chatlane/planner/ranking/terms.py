"""Reduces a text in any script to the terms that the ranker compares."""

import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from Stemmer import Stemmer  # type: ignore[import-not-found]

from chatlane.planner.ranking.embedding import token_vectors
from chatlane.planner.words import LONGEST_WORD, STOP_LISTS, split, unspaced_terms

# Cutting stems short joins the forms of a word in languages that share a script's stemmer.
_STEM_LETTERS = 6
_STEMMERS = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
_TYPICAL_LENGTH = 12.0
"""The length of the vector of a word that names a subject."""
_CACHED_WORDS = 16_384
"""Each takes a kilobyte."""


class Term(NamedTuple):
    key: int
    """The hash of the stem, which every form of the word shares."""
    weight: float
    """How much the word says in any collection: about 1 for "invoice", far less for "thing"."""
    vector: bytes = b""
    """Its meaning. Empty for a script that the embedding, trained on English, does not know."""


class Analysis(NamedTuple):
    terms: list[Term]
    """Each distinct word that may name a subject."""
    counts: list[int]
    grammar: list[bytes]
    """The vectors of English stop words. "Not" and "how" match no term, but shade the meaning."""
    is_english: bool


def analyse(text: str) -> Analysis:
    words, runs = split(text)
    counts = Counter(words)
    language = _language(set(counts))
    grammar = sorted(STOP_LISTS[language].intersection(counts))
    for word in grammar:
        del counts[word]
    terms = [_word_term(word[:LONGEST_WORD]) for word in counts]
    unspaced = Counter(unspaced_terms(runs))
    terms += [Term(_hash(piece), 0.7 if len(piece) == 2 else 0.35) for piece in unspaced]
    is_english = language == "english"
    vectors = [_word_term(word).vector for word in grammar] if is_english else []
    return Analysis(terms, [*counts.values(), *unspaced.values()], vectors, is_english)


def _language(words: set[str]) -> str:
    """One language's stop word is another's subject ("die", "van"). English wins a tie."""
    return max(STOP_LISTS, key=lambda language: len(words & STOP_LISTS[language]))


@lru_cache(maxsize=_CACHED_WORDS)
def _word_term(word: str) -> Term:
    script = unicodedata.name(word[0], "").partition(" ")[0]
    stem = word
    if word.isalpha() or script == "DEVANAGARI":
        # A Stemmer is cheap to make, and two threads must not share one.
        stem = Stemmer(_STEMMERS[script], 0).stemWord(word) if script in _STEMMERS else word
        stem = stem[:_STEM_LETTERS]
    if script not in ("LATIN", "DIGIT"):
        return Term(_hash(stem), 1.0)
    tokens = token_vectors(word)
    vector = tokens.sum(axis=0)
    length = float(np.linalg.norm(vector)) / len(tokens) ** 0.5
    return Term(_hash(stem), min(length / _TYPICAL_LENGTH, 1.5), vector.tobytes())


def _hash(stem: str) -> int:
    return crc32(stem.encode())  # Not hash(), which differs between processes.
