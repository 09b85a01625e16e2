"""Ranks a bot's tools and skills for a message."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from chatlane.planner.definition import BotComponent
from chatlane.planner.ranking import Hit, Index, Query, best, encode, within_budget

# A tool's description seldom shares words with a request, and an unused tool does no harm. A
# skill's instructions are followed, so it has to fit well.
TOOL_FLOOR, MOST_TOOLS, TOOL_TOKENS = 0.1, 30, 1150
SKILL_FLOOR, SKILL_MARGIN, MOST_SKILLS = 0.3, 0.15, 2
WRAPPING_TOKENS = 8
"""What a provider's request format adds to each tool."""
SURE_TOOLS = 3
"""So many of the best tools are offered however long their schemas are."""
SEARCH_FLOOR, SEARCH_MARGIN, MOST_SEARCH_RESULTS = 0.15, 0.2, 6
DESCRIBED_CHARS = 1500

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class ComponentRanker:
    """Finds components by their titles and summaries."""

    def __init__(self, components: Collection[BotComponent], tokens: Mapping[str, int]) -> None:
        self._ids = [component.id for component in components]
        self._tokens = [tokens[id] + WRAPPING_TOKENS for id in self._ids]
        self._index = Index(encode(_describe(component)) for component in components)
        self._is_tool = np.array([component.type == "tool" for component in components], bool)
        self._mask = lru_cache(maxsize=8)(self._mask_of)

    def fitting(self, text: str, before: str, among: frozenset[str]) -> dict[str, float]:
        """The skills and tools to send with a message, with their scores."""
        query = Query(text, before)
        scores = np.where(self._mask(among), self._index.scores(query), -np.inf)
        is_tool = self._is_tool
        skills = best(
            np.where(is_tool, -np.inf, scores),
            floor=SKILL_FLOOR,
            margin=SKILL_MARGIN,
            limit=MOST_SKILLS,
        )
        # Tools are described in English. In another language a low score proves nothing, so the
        # budget is filled with whichever rank highest.
        is_foreign = query.message is not None and query.message.understood <= 0.5
        floor = -1 if is_foreign else TOOL_FLOOR
        tools = best(np.where(is_tool, scores, -np.inf), floor=floor, limit=MOST_TOOLS)
        sure, others = tools[:SURE_TOOLS], tools[SURE_TOOLS:]
        left = TOOL_TOKENS - sum(self._tokens[hit.position] for hit in sure)
        return self._named([*skills, *sure, *within_budget(others, self._tokens.__getitem__, left)])

    def search(self, text: str, among: frozenset[str]) -> dict[str, float]:
        """What a model is looking for, best first."""
        scores = self._index.scores(Query(_HUMP.sub(" ", text))) * self._mask_of(among)
        return self._named(
            best(scores, floor=SEARCH_FLOOR, margin=SEARCH_MARGIN, limit=MOST_SEARCH_RESULTS)
        )

    def _mask_of(self, among: frozenset[str]) -> NDArray[np.bool]:
        return np.array([id in among for id in self._ids], bool)

    def _named(self, hits: list[Hit]) -> dict[str, float]:
        return {self._ids[hit.position]: hit.score for hit in hits}


def _describe(component: BotComponent) -> str:
    """A name such as `createIssue` is read as words. The body stands in for a missing summary."""
    about = component.summary or component.body
    return f"{_HUMP.sub(' ', component.heading)}\n{about[:DESCRIBED_CHARS]}"
