"""Finds an author's own topics in a message."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from chatlane.planner.definition import Topic
from chatlane.planner.validation import PlanError
from chatlane.planner.words import MESSAGE_CHARS, Vocabulary, all_terms, clip, is_all_grammar

if TYPE_CHECKING:
    from chatlane.planner.ranking.topics import TopicRanker


class TopicMatcher:
    """A topic matches when all the terms of one of its cues occur, or when the ranker finds it.

    Both are lenient on purpose: a wrong match costs some tokens, a missed one a wrong answer.
    """

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._topics = topics
        self._cues: list[tuple[str, int]] = []  # Each one's topic, and its number of terms.
        self._cues_with: dict[str, list[int]] = defaultdict(list)
        for name, topic in topics.items():
            # The ranker passes over stop words, so an example of nothing else is taken as a cue.
            for cue in (*topic.cues, *filter(is_all_grammar, topic.examples)):
                self._add(name, cue)
        self._vocabulary = Vocabulary(self._cues_with)

    def by_cue(self, text: str) -> frozenset[str]:
        found = self._vocabulary.find(clip(text, MESSAGE_CHARS))
        hits = Counter(cue for term in found for cue in self._cues_with[term])
        return frozenset(
            self._cues[cue][0] for cue, count in hits.items() if count == self._cues[cue][1]
        )

    @cached_property
    def ranker(self) -> "TopicRanker":
        """Built on first use, because it loads the embedding."""
        from chatlane.planner.ranking.topics import TopicRanker

        return TopicRanker(self._topics)

    def _add(self, topic: str, cue: str) -> None:
        terms = all_terms(cue)
        if not terms:
            raise PlanError(f"topic {topic!r}: {cue!r} holds no word to match. Remove it.")
        for term in terms:
            self._cues_with[term].append(len(self._cues))
        self._cues.append((topic, len(terms)))
