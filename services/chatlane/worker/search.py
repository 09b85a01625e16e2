"""Searches the sources that a plan selects for the passages that fit a message."""

from collections.abc import Mapping

from chatlane.extension import Found, SearchRequest, TurnContext
from chatlane.features.knowledge.library import component_id
from chatlane.planner import TurnPlan
from chatlane.planner.router import route
from chatlane.planner.tokens import tokens_in
from chatlane.worker.tools.registry import Assistant

WINDOW_SHARE = 4
"""All the sources together may take a quarter of the model's window."""


class Findings:
    """What was found for one turn, by the id of each source's component."""

    def __init__(self, found: Mapping[str, Found], is_follow_up: bool = False) -> None:
        self.found = found
        self.passages = [passage for each in found.values() for passage in each.passages]
        self.text = "\n\n".join(filter(None, (each.text for each in found.values())))
        self._is_follow_up = is_follow_up

    def by_source(self, assistant: Assistant) -> dict[str, str]:
        """All that each searchable source adds to the prompt, for the plan's figures."""
        texts = {}
        for id, source in assistant.searchable.items():
            instructions = source.component.body if source.component.in_prompt else ""
            texts[id] = instructions + self.found.get(id, Found()).text
        return texts

    def unanswered(self, assistant: Assistant) -> list[str]:
        """The knowledge folders that were searched, if none had anything for the question."""
        results = {name: self.found.get(component_id(name)) for name in assistant.bot.knowledge}
        missed = {name: found.is_miss for name, found in results.items() if found}
        return list(missed) if all(missed.values()) and not self._is_follow_up else []

    def explain(self) -> str:
        """For /context."""
        rows = [
            f"• {p.label} ({tokens_in(len(p.text))} tokens, score {p.score:.2f})"
            for p in self.passages
        ]
        return "\n".join(["Found:", *rows]) if rows else ""


async def search_sources(
    assistant: Assistant, plan: TurnPlan, turn: TurnContext, words: str, before: str, window: int
) -> Findings:
    sources = {id: source for id, source in assistant.searchable.items() if id in plan.selected}
    if not sources:
        return Findings({})
    # In a group or a reply, the plan's family says nothing about the text.
    family = route(words).family if plan.signals else plan.family
    if family == "simple_greeting":
        return Findings({})
    request = SearchRequest(turn, words, window // WINDOW_SHARE // len(sources), before)
    found = {id: await source.search(request) for id, source in sources.items()}
    return Findings(found, is_follow_up=family == "history_sensitive")
