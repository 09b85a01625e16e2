"""Finds an author's own topics in a message."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import ceil

from chatlane.planner.definition import Topic
from chatlane.planner.validation import PlanError
from chatlane.planner.words import Vocabulary, all_terms, content_terms

# People say what they want at the start or the end of a long message.
HEAD_CHARS = 1200
TAIL_CHARS = 800


class TopicMatcher:
    """A cue matches when all its terms occur, an example when a third of its telling ones do.

    Both are lenient on purpose: a wrong match costs some tokens, a missed one a wrong answer.
    """

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._phrases: list[tuple[str, int]] = []  # Each one's topic, and the terms it needs.
        self._phrases_with: dict[str, list[int]] = defaultdict(list)
        for name, topic in topics.items():
            for cue in topic.cues:
                self._add_whole(name, cue)
            for example in topic.examples:
                if terms := content_terms(example):
                    self._add(name, terms, min(ceil(len(terms) / 3), 3))
                else:
                    self._add_whole(name, example)
        self._vocabulary = Vocabulary(self._phrases_with)

    def match(self, text: str) -> frozenset[str]:
        if len(text) > HEAD_CHARS + TAIL_CHARS:
            text = f"{text[:HEAD_CHARS]} {text[-TAIL_CHARS:]}"
        found = self._vocabulary.find(text)
        hits = Counter(phrase for term in found for phrase in self._phrases_with[term])
        return frozenset(
            self._phrases[phrase][0]
            for phrase, count in hits.items()
            if count >= self._phrases[phrase][1]
        )

    def _add_whole(self, topic: str, phrase: str) -> None:
        terms = all_terms(phrase)
        if not terms:
            raise PlanError(f"topic {topic!r}: {phrase!r} holds no word to match. Remove it.")
        self._add(topic, terms, len(terms))

    def _add(self, topic: str, terms: frozenset[str], needed: int) -> None:
        for term in terms:
            self._phrases_with[term].append(len(self._phrases))
        self._phrases.append((topic, needed))
