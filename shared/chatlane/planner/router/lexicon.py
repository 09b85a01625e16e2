"""Map words of many languages to a few shared concepts, such as "secret" or "earlier"."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import msgspec

UNKNOWN = "unknown"
_SHORTEST_STEM = 3


class Lexicon(msgspec.Struct, frozen=True, dict=True):
    """Cues and their concepts, spelt as `split_words` gives them."""

    phrases: dict[str, str]
    stems: dict[str, str]
    longest_phrase: dict[str, int]  # in words, by first word

    def concepts(self, words: list[str]) -> list[str]:
        """The concept of each cue, longest first, and UNKNOWN for any other word."""
        found, end = [], 0
        for start, (longest, concept) in enumerate(map(self._alone, words)):
            if start < end:
                continue
            while longest > 1:
                if of_phrase := self.phrases.get(" ".join(words[start : start + longest])):
                    concept, end = of_phrase, start + longest
                    break
                longest -= 1
            if concept:
                found.append(concept)
        return found

    @cached_property
    def _alone(self) -> Callable[[str], tuple[int, str]]:
        return lru_cache(maxsize=4096)(self._look_up)

    def _look_up(self, word: str) -> tuple[int, str]:
        """How long a phrase the word may begin, and its concept if it begins none."""
        concept = self.phrases.get(word) or (self._concept_of_stem(word) if word.isalnum() else "")
        return self.longest_phrase.get(word, 0), concept

    def _concept_of_stem(self, word: str) -> str:
        for length in range(len(word), _SHORTEST_STEM - 1, -1):
            if concept := self.stems.get(word[:length]):
                return concept
        return UNKNOWN
