"""From scores to the few texts worth sending."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct

from chatlane.planner.ranking.embedding import Floats

RECALL_FLOOR = 0.35
_NEIGHBOURS, _NEAREST_SHARE, _FADING = 6, 0.75, 0.9
_FADED = [_NEAREST_SHARE * _FADING**step for step in range(_NEIGHBOURS)]
_SHARES = np.array([*reversed(_FADED), 0, *_FADED], np.float32)[:, None]
"""How much of a score passes to a text, from its furthest neighbour before to that after."""


class Hit(Struct, frozen=True, gc=False):
    position: int
    """The text's place in its index."""
    score: float


def best(scores: Floats, *, floor: float, margin: float = np.inf, limit: int) -> list[Hit]:
    """The texts that reach `floor` and are within `margin` of the best one, best first.

    So a clear winner comes alone, a close call brings its rivals, and a poor fit brings nothing.
    """
    if margin < np.inf:
        floor = max(floor, scores.max(initial=floor) - margin)
    (passing,) = (scores >= floor).nonzero()
    if len(passing) > limit:
        passing = passing[(-scores[passing]).argpartition(limit)[:limit]]
    passing = passing[np.lexsort((passing, -scores[passing]))]
    return list(map(Hit, passing.tolist(), scores[passing].tolist()))


def within_budget(hits: Iterable[Hit], cost: Callable[[int], int], budget: int) -> list[Hit]:
    """Take hits in order, passing over any whose `cost(position)` is more than is left."""
    taken = []
    for hit in hits:
        if (price := cost(hit.position)) <= budget:
            budget -= price
            taken.append(hit)
    return taken


def recall(scores: Floats, *, floor: float = RECALL_FLOOR, limit: int = 40) -> list[Hit]:
    """The old turns that a message needs, best first, from the scores of a chat's turns.

        index.add(encode(question), encode(answer))  # In the order in which they were said.
        scores = index.scores(Query(message))[:texts_not_in_the_prompt]
        hits = within_budget(recall(scores), tokens_of_text, 1500)

    Nothing is recalled unless one turn reaches `floor`. Then each turn gains most of the score of
    the best one near it, since what was asked about is often said a little before or after.
    Give the query a `before` only for a message that leans on it: the turn before always fits
    its own neighbours, so every message would recall something.
    """
    if scores.max(initial=-np.inf) < floor:
        return []
    padded = np.zeros(len(scores) + 2 * _NEIGHBOURS, np.float32)
    padded[_NEIGHBOURS:-_NEIGHBOURS] = scores
    # Each row is the one above, moved on by a text. `sliding_window_view` is slow to set up.
    shifted = np.ndarray((len(_SHARES), len(scores)), np.float32, padded, 0, padded.strides * 2)
    nearby = (shifted * _SHARES).max(axis=0)
    return best(scores + nearby, floor=floor / 2, limit=limit)
