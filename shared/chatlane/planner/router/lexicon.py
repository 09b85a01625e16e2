"""Map words of many languages to a few shared concepts, such as "secret" or "earlier"."""

from collections.abc import Iterator

import msgspec

UNKNOWN = "unknown"
_SHORTEST_STEM = 3


class Lexicon(msgspec.Struct, frozen=True):
    """Cues and their concepts, spelt as `split_words` gives them."""

    phrases: dict[str, str]
    stems: dict[str, str]
    longest_phrase: dict[str, int]  # in words, by first word

    def concepts(self, words: list[str]) -> Iterator[str]:
        """Yield the concept of each cue, longest first, and UNKNOWN for any other word."""
        start = 0
        while start < len(words):
            word = words[start]
            for length in range(self.longest_phrase.get(word, 0), 0, -1):
                if concept := self.phrases.get(" ".join(words[start : start + length])):
                    start += length
                    yield concept
                    break
            else:
                start += 1
                if word.isalnum():
                    yield self._concept_of_stem(word)

    def _concept_of_stem(self, word: str) -> str:
        for length in range(len(word), _SHORTEST_STEM - 1, -1):
            if concept := self.stems.get(word[:length]):
                return concept
        return UNKNOWN
