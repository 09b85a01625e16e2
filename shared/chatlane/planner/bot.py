"""A compiled bot: components with bodies, ready to plan any number of turns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatlane.planner.budget import fit_budget
from chatlane.planner.definition import (
    PRIORITIES,
    BotComponent,
    Conversation,
    DetachedComponent,
    Governance,
    McpServer,
    Topic,
)
from chatlane.planner.inputs import Runtime, Signals
from chatlane.planner.ladder import Situation, decide
from chatlane.planner.registry import FAMILIES
from chatlane.planner.router import route
from chatlane.planner.turn import Stats, TurnPlan
from chatlane.planner.validation import (
    PlanError,
    build,
    build_components,
    refuse_duplicates,
    suggest,
)

if TYPE_CHECKING:
    from chatlane.planner.topics import TopicMatcher

CACHED_PLANS = 256
BUILT_INS = ("memory", "reminders", "summary", "talk", "load")
GROUP = Signals(
    prompt_family="group_chat_behavior", family_confidence=0.95, injection_suspect=False
)
REPLY = Signals(prompt_family="history_sensitive", family_confidence=0.9, injection_suspect=False)

# Families that name a subject, which a follow-up is likely to share.
SUBJECTS = frozenset({"coding_build_debug", "research_investigation", "ops_security_change_risk"})
MESSAGE_FAMILIES = SUBJECTS | {
    "general_default",
    "simple_greeting",
    REPLY.prompt_family,
    GROUP.prompt_family,
}
_NOTHING: frozenset[str] = frozenset()


def chat_signals(*, is_group: bool, is_reply: bool) -> Signals | None:
    """What a message's place says about it. This outranks whatever its text says."""
    return GROUP if is_group else REPLY if is_reply else None


class Bot:
    """Each argument is plain data, as in a bot file, or its struct. Raises `PlanError`."""

    def __init__(
        self,
        components: Sequence[BotComponent | Mapping[str, object]],
        *,
        topics: Mapping[str, Topic | Mapping[str, object]] | None = None,
        mcp: Mapping[str, McpServer | Mapping[str, object]] | None = None,
        conversation: Conversation | Mapping[str, object] | None = None,
        builtin: Mapping[str, Governance | Mapping[str, object]] | None = None,
    ) -> None:
        built = sorted(build_components(BotComponent, components), key=lambda c: c.id)
        refuse_duplicates(component.id for component in built)
        self.components = {component.id: component for component in built}
        self.topics = {n: build(Topic, t, f"topic {n!r}") for n, t in (topics or {}).items()}
        self.mcp = {n: build(McpServer, s, f"MCP server {n!r}") for n, s in (mcp or {}).items()}
        self.conversation = build(Conversation, conversation or {}, "conversation")
        self.builtin = {
            n: build(Governance, g, f"builtin {n!r}") for n, g in (builtin or {}).items()
        }
        for name in self.builtin.keys() - BUILT_INS:
            raise PlanError(f"there is no builtin {name!r}. {suggest(name, BUILT_INS)}")
        self._check_topics()

        self.registry = tuple(component.registry_entry() for component in built)
        self.tool_ids = frozenset(c.id for c in built if c.type == "tool")
        self.baseline_tokens = sum(entry.tokens_approx for entry in self.registry)
        self._protected = frozenset(entry.id for entry in self.registry if entry.protected)
        self._matcher: TopicMatcher | None = None
        if self.topics:
            from chatlane.planner import topics as matching  # Its patterns are slow to compile.

            self._matcher = matching.TopicMatcher(self.topics)
        self._cached_plan = lru_cache(maxsize=CACHED_PLANS)(self._plan)

    def plan_turn(
        self,
        text: str,
        *,
        is_group: bool = False,
        is_reply: bool = False,
        active: Sequence[str] = (),
        token_budget: int = 0,
        tools: frozenset[str] | None = None,
    ) -> TurnPlan:
        """Plan one message.

        `active` names the components that the chat is still using (see `carry_over`). `tools`
        names every tool component that this user may use; with None, all tools are included.
        A `token_budget` of 0 is no limit.
        """
        if signals := chat_signals(is_group=is_group, is_reply=is_reply):
            family, confidence = signals.prompt_family, signals.family_confidence
            families = _NOTHING
        else:
            found = route(text)
            family, confidence, families = found.family, found.confidence, found.families
        plan = self._cached_plan(
            family,
            families,
            self._find_topics(text, None if signals else family),
            frozenset(active),
            tools,
            # Budgets that cannot bind share one cached plan.
            token_budget if 0 < token_budget < self.baseline_tokens else None,
            is_reply,
        )
        return replace(plan, confidence=confidence, signals=signals)

    def component(self, id: str) -> BotComponent | None:
        return self.components.get(id)

    def extended(self, components: Iterable[BotComponent]) -> "Bot":
        """A new bot with these components as well. Keep it: it starts with no cached plans."""
        return Bot(
            [*self.components.values(), *components],
            topics=self.topics,
            mcp=self.mcp,
            conversation=self.conversation,
            builtin=self.builtin,
        )

    def governed(self, group: str, component: DetachedComponent) -> DetachedComponent:
        """One of the gateway's own components, under this bot's `builtin` table for its group."""
        return self.builtin[group].applied_to(component) if group in self.builtin else component

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is allowed, but probably not what the author meant."""
        return tuple(self._find_warnings())

    def _find_topics(self, text: str, routed: str | None) -> frozenset[str]:
        if not self._matcher:
            return _NOTHING
        by_cue = self._matcher.by_cue(text)
        if (routed or route(text).family) == "simple_greeting":
            return by_cue  # A greeting has no subject, so the embedding need not be loaded.
        return by_cue.union(self._matcher.ranker.find(text))

    def _plan(
        self,
        family: str,
        families: frozenset[str],
        topics: frozenset[str],
        active: frozenset[str],
        tools: frozenset[str] | None,
        target: int | None,
        is_reply: bool,
    ) -> TurnPlan:
        runtime = Runtime(
            available_tool_ids=tools or _NOTHING, capability_inventory_complete=tools is not None
        )
        situation = Situation(
            family=family, families=families, topics=topics, active=active, runtime=runtime
        )
        decisions, budget = fit_budget(
            self.registry, [decide(entry, situation) for entry in self.registry], situation, target
        )
        selected, omitted, deferred = (
            tuple(d.id for d in decisions if d.action == action)
            for action in ("include", "omit", "defer")
        )
        saved = self.baseline_tokens - budget.tokens_after_trim
        subjects = SUBJECTS | topics
        follow_ups = self.conversation.follow_up_turns
        return TurnPlan(
            family=family,
            topics=tuple(sorted(topics)),
            prompt=self._assemble(selected),
            system_prompt=self._assemble(sorted(selected, key=self._comes_late)),
            history_turns=self._history_turns(families | {family}, is_reply),
            selected=selected,
            omitted=omitted,
            deferred=deferred,
            decisions=tuple(sorted(decisions, key=lambda d: self._comes_late(d.id))),
            budget=budget,
            stats=Stats(
                prompt_family=family,
                selected=len(selected),
                omitted=len(omitted),
                deferred=len(deferred),
                baseline_tokens=self.baseline_tokens,
                selected_tokens=budget.tokens_after_trim,
                saved_tokens=saved,
                saved_pct=saved / self.baseline_tokens,
            ),
            lingering={
                entry.id: follow_ups
                for entry, decision in zip(self.registry, decisions, strict=True)
                if follow_ups
                and decision.path == "required_match"
                and subjects.intersection(situation.calls_for(entry))
            },
        )

    def _comes_late(self, id: str) -> bool:
        """Protected components are in every prompt, so they lead and providers can cache them."""
        return id not in self._protected

    def _assemble(self, ids: Iterable[str]) -> str:
        chosen = (self.components[id] for id in ids)
        return "\n\n".join(component.section for component in chosen if component.in_prompt)

    def _history_turns(self, families: frozenset[str], is_reply: bool) -> int:
        turns = self.conversation
        if is_reply or "history_sensitive" in families:
            return turns.recall_turns
        if families == {"simple_greeting"}:
            return turns.greeting_turns
        return turns.ordinary_turns

    def _governed(self) -> Iterator[tuple[str, Governance]]:
        yield from ((f"component {name!r}", c) for name, c in self.components.items())
        yield from ((f"MCP server {name!r}", server) for name, server in self.mcp.items())
        yield from ((f"builtin {name!r}", rules) for name, rules in self.builtin.items())

    def _check_topics(self) -> None:
        for name in self.topics:
            if name in FAMILIES:
                raise PlanError(f"topic {name!r} has the name of a family. Rename it.")
        for where, governed in self._governed():
            for name in governed.topics:
                if name not in self.topics:
                    cure = suggest(name, self.topics) if self.topics else "Declare it under topics."
                    raise PlanError(
                        f"{where}: topics names {name!r}, which is not declared. {cure}"
                    )

    def _find_warnings(self) -> Iterator[str]:
        situations = [Situation(family=family) for family in MESSAGE_FAMILIES]
        for entry in self.registry:
            if not entry.topics and all(decide(entry, s).action != "include" for s in situations):
                yield (
                    f"No message can select component {entry.id!r}. "
                    'Give it topics, requiredWhen or defaultAction "include".'
                )
        used: set[str] = set()
        for where, governed in self._governed():
            used.update(governed.topics)
            if both := sorted(set(governed.required_when) & set(governed.safe_to_omit_when)):
                yield f"The {where} is both required and safe to omit for {both[0]}: it is sent."
            if governed.budget_priority not in (None, *PRIORITIES):
                yield f"The {where} has a budgetPriority outside 1 to 10: the default is used."
        for name in sorted(self.topics.keys() - used):
            yield f"Topic {name!r} selects nothing. Name it in a component's topics."
