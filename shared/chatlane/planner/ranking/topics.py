"""Ranks an author's topics for a message."""

from collections.abc import Mapping

import numpy as np

from chatlane.planner.definition import Topic
from chatlane.planner.ranking import Index, Query, best, encode
from chatlane.planner.ranking.embedding import Floats

FLOOR = 0.18
MARGIN = 0.32
LIMIT = 12
FEW = 3


class TopicRanker:
    """A topic's score is the mean of two: that of all its phrases as one text, and its best one's.

    The first finds what the phrases have in common, and the second a phrase unlike the others.
    """

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._names = list(topics)
        phrases = [(*topic.cues, *topic.examples) for topic in topics.values()]
        self._wholes = Index(
            encode("\n".join([name, *own])) for name, own in zip(topics, phrases, strict=True)
        )
        self._phrases = Index(encode(phrase) for own in phrases for phrase in own)
        self._first_phrases = np.cumsum([0, *map(len, phrases[:-1])])

    def scores(self, text: str) -> Floats:
        query = Query(text)
        nearest = np.maximum.reduceat(self._phrases.scores(query), self._first_phrases)
        return np.asarray((self._wholes.scores(query) + nearest) / 2, np.float32)

    def find(self, text: str) -> dict[str, float]:
        """The topics that fit, best first, with their scores."""
        scores = self.scores(text)
        hits = best(scores, floor=FLOOR, limit=LIMIT)
        # A few fitting topics may all be meant. Many are alike, and only the closest are.
        if len(hits) > FEW:
            hits = [hit for hit in hits if hit.score >= hits[0].score - MARGIN]
        return {self._names[hit.position]: hit.score for hit in hits}
