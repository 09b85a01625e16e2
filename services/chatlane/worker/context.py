"""Gathers a turn's context from the features, and plans which of it is sent."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import msgspec

from chatlane.db.scripts import to_json
from chatlane.extension import ContextRequest, TurnContext
from chatlane.features.history.summaries import SUMMARY
from chatlane.pipeline.inbox import TurnLease
from chatlane.planner import TurnPlan, carry_over
from chatlane.planner.tokens import size_of
from chatlane.worker.search import Findings, search_sources
from chatlane.worker.tools.registry import SEARCH, SEARCH_SPEC, Assistant
from chatlane.worker.tools.selection import ToolSelection

_active = msgspec.json.Decoder(dict[str, int])


@dataclass(frozen=True)
class Context:
    """What the plan lets into one turn's prompt."""

    assistant: Assistant
    plan: TurnPlan
    tools: ToolSelection
    findings: Findings
    system: str
    before_question: str
    active: dict[str, int]
    """The components that stay in use after this turn, with the turns that each has left."""

    @property
    def summarise_after(self) -> int | None:
        bot = self.assistant.bot
        is_off = bot.components[SUMMARY.component.id].default_action == "defer"
        return None if is_off else bot.conversation.ordinary_turns

    def notes(self) -> dict[str, str]:
        """For /context and the chat's next turn."""
        loaded = dict.fromkeys(self.tools.loaded, self.assistant.bot.conversation.follow_up_turns)
        active = {name: left for name, left in (self.active | loaded).items() if left}
        explained = self.plan.explain()
        if found := self.findings.explain():
            explained += f"\n\n{found}"
        if loaded:
            explained += f"\n\nFound by the model: {', '.join(loaded)}"
        return {"active": to_json(active) if active else "", "plan": _shared(explained)}

    def totals(self) -> dict[str, int]:
        """For /status and the metrics."""
        stats, loaded = self.plan.stats, self.tools.loaded
        late = sum(d.tokens for d in self.plan.decisions if d.id in loaded and d.action == "omit")
        sent = stats.selected_tokens + late
        return {"turns": 1, "context_offered": stats.baseline_tokens, "context_sent": sent}


async def gather_context(
    assistant: Assistant, turn: TurnContext, words: str, window: int
) -> dict[str, str]:
    """Each source's text, by its component's id. Each may take an eighth of the window."""
    request = ContextRequest(turn, words, size_of(window // 8))
    return {source.component.id: await source.read(request) for source in assistant.sources}


async def plan_context(
    assistant: Assistant,
    turn: TurnContext,
    words: str,
    before: str,
    window: int,
    gathered: dict[str, str],
) -> Context:
    """`before` is the turn before, which helps to find what a follow-up needs."""
    if not assistant.is_indexed and assistant.bot.ranks(words):
        await assistant.indexed()
    active = _active.decode(turn.lease.chat.get("active", "{}"))
    plan = assistant.bot.plan_turn(
        words,
        before=before,
        is_group=turn.first.is_group,
        is_reply=turn.first.quote is not None,
        active=tuple(active),
        token_budget=window // 2,
        tools=assistant.usable_by(turn.lease.role),
    )
    tools = ToolSelection(assistant, plan, turn.lease.role)
    findings = await search_sources(assistant, plan, turn, words, before, window)
    search_spec = to_json(SEARCH_SPEC) if assistant.has_more else ""
    plan = plan.costing({**gathered, **findings.by_source(assistant), SEARCH.id: search_spec})
    # What changes least comes first, so that providers can cache the prefix.
    placed = {"system": [plan.system_prompt], "message": []}
    for source in assistant.sources:
        if source.component.id in plan.selected:
            placed[source.place].append(gathered[source.component.id])
    placed["message"].append(findings.text)
    system, before_question = ("\n\n".join(filter(None, texts)) for texts in placed.values())
    return Context(
        assistant, plan, tools, findings, system, before_question, carry_over(active, plan)
    )


@lru_cache(maxsize=256)
def _shared(text: str) -> str:
    """One copy of equal texts: thousands of turns can end together, with few different plans."""
    return text


def time_fact(lease: TurnLease) -> str:
    now = datetime.fromtimestamp(lease.now / 1000, ZoneInfo(lease.zone) if lease.zone else UTC)
    return f"[Now: {now:%a %Y-%m-%d %H:%M} {lease.zone or 'UTC'}]"
