"""The selector ladder: one component, one situation, one decision."""

from msgspec import Struct

from chatlane.planner.inputs import Constraints, History, Runtime
from chatlane.planner.registry import Action, Component

JUDGED_OMITS = ("safe_to_omit_match", "default_action_omit")
"""Paths that rest on the family being right, and that the gate may therefore reverse."""


class Situation(Struct, frozen=True, kw_only=True):
    """Everything about a message that the ladder reads. It holds no text."""

    family: str
    families: frozenset[str] = frozenset()
    """Every family that the router found, if it ran."""
    topics: frozenset[str] = frozenset()
    active: frozenset[str] = frozenset()
    runtime: Runtime = Runtime()
    history: History = History()
    constraints: Constraints = Constraints()

    def calls_for(self, component: Component) -> list[str]:
        """The message's own families and topics that require the component."""
        families = [f for f in component.required_when if f == self.family or f in self.families]
        return families + [topic for topic in component.topics if topic in self.topics]

    def requirement(self, component: Component) -> str | None:
        """Why the component has to be in this prompt, if it has."""
        if causes := self.calls_for(component):
            return f"required for {', '.join(causes)}"
        if component.id in self.active:
            return "still in use in this chat"
        if component.id in self.constraints.always_include:
            return "listed in alwaysInclude"
        return None


class Decision(Struct, frozen=True):
    id: str
    action: Action
    path: str
    tokens: int
    reason: str
    evidence: str | None = None
    """The component's `evidenceRequired`."""
    overruled: str | None = None
    """The ladder's path, if the gate or the budget changed the decision."""


def decide(component: Component, situation: Situation) -> Decision:
    action, path, reason = _climb(component, situation)
    constraints = situation.constraints
    if (
        component.id in constraints.never_include
        and component.id not in constraints.always_include
        and not component.protected
        and action != "defer"
    ):
        action, path, reason = "omit", "never_include", "listed in neverInclude"
    return Decision(
        component.id, action, path, component.tokens_approx, reason, component.evidence_required
    )


def _climb(component: Component, situation: Situation) -> tuple[Action, str, str]:
    """The first rung that fits decides, so their order settles every conflict."""
    runtime, family = situation.runtime, situation.family
    if component.type == "tool":
        listed = component.id in runtime.available_tool_ids
        if component.id in runtime.unavailable_tool_ids or (
            runtime.capability_inventory_complete and not listed
        ):
            return "defer", "runtime_unavailable", "the tool is not available"
        if not listed:
            return "include", "fail_open", "the tool may be available"
    if component.type == "runtime_capability" and not runtime.capability_inventory_complete:
        return "include", "fail_open", "the capability inventory is incomplete"
    if (
        component.type == "history"
        and situation.history.history_malformed
        and (component.risk_level == "high" or component.retain_policy != "optional")
    ):
        return "include", "fail_open", "important history that may be malformed"
    if component.protected:
        return "include", "safety_override", "protected"
    if requirement := situation.requirement(component):
        return "include", "required_match", requirement
    if component.droppable:
        if family not in component.safe_to_omit_when:
            if component.default_action == "omit":
                return "omit", "default_action_omit", "nothing in the message calls for it"
        elif _evidence_holds(component, situation) and not _serves_others(component, situation):
            return "omit", "safe_to_omit_match", f"safe to omit for {family}"
    if component.default_action == "include":
        return "include", "default_include", "included by default"
    if component.default_action == "defer":
        return "defer", "default_defer", "deferred by default"
    return "include", "fail_open", "not shown to be safe to omit"


def _serves_others(component: Component, situation: Situation) -> bool:
    """Would a second family in the message have kept it, had that one come first?"""
    return component.default_action == "include" and not situation.families.issubset(
        component.safe_to_omit_when
    )


def _evidence_holds(component: Component, situation: Situation) -> bool:
    if component.evidence_required is None:
        return True
    facts = {f"promptFamily={situation.family}", f"riskLevel={component.risk_level}"}
    constraints = situation.constraints
    if not (
        component.id in constraints.always_include or component.id in constraints.never_include
    ):
        facts.add("explicitUserConstraint=false")
    return all(part.strip() in facts for part in component.evidence_required.split(" AND "))
