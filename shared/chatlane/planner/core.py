"""`plan()`: read the inputs, climb the ladder, pass the gate, fit the budget."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from chatlane.planner.budget import fit_budget
from chatlane.planner.inputs import Budget, Constraints, History, Policy, Request, Runtime, Signals
from chatlane.planner.ladder import JUDGED_OMITS, Decision, Situation, decide
from chatlane.planner.registry import FAMILIES, Component, parse_registry
from chatlane.planner.result import Plan
from chatlane.planner.router import route
from chatlane.planner.validation import PlanError, build, known_fields

_OPTIONAL = ("runtime", "history", "constraints", "policy", "budget")
_INPUTS = ("registry", "request", "requestSignals", *_OPTIONAL)


def plan(inputs: Mapping[str, object]) -> Plan:
    """Decide which components of `inputs["registry"]` enter one message's prompt.

    Each input is plain data, as in JSON, or the struct of the same name. Raises `PlanError`.
    """
    given = known_fields(inputs, _INPUTS, "the plan's input")
    registry = parse_registry(given.get("registry"))
    policy = build(Policy, given.get("policy", {}), "policy")
    budget = build(Budget, given.get("budget", {}), "budget")
    warnings = [
        f"{name} was not given, so its defaults apply" for name in _OPTIONAL if name not in given
    ]

    supplied = "requestSignals" in given
    families: frozenset[str] = frozenset()
    if supplied:
        signals = build(Signals, given["requestSignals"], "requestSignals")
        if signals.prompt_family not in FAMILIES:
            warnings.append(f"unknown family {signals.prompt_family!r}: using general_default")
            signals = replace(signals, prompt_family="general_default")
    elif "request" in given:
        found = route(build(Request, given["request"], "request").text)
        families = found.families
        signals = Signals(
            prompt_family=found.family, family_confidence=found.confidence, injection_suspect=False
        )
    else:
        raise PlanError("give request.text or requestSignals, so that there is something to plan.")

    active = {
        "skill": frozenset(signals.active_skill_ids),
        "tool": frozenset(signals.active_tool_ids),
        "memory": frozenset(signals.active_memory_ids),
    }
    situation = Situation(
        family=signals.prompt_family,
        families=families,
        topics=frozenset(signals.topics),
        active=frozenset(c.id for c in registry if c.id in active.get(c.type, ())),
        runtime=build(Runtime, given.get("runtime", {}), "runtime"),
        history=build(History, given.get("history", {}), "history"),
        constraints=build(Constraints, given.get("constraints", {}), "constraints"),
    )
    warnings += _oddities(registry, situation, frozenset().union(*active.values()), policy)

    decisions = [decide(component, situation) for component in registry]
    if supplied:  # The router suspects nothing, and its fallback is safe as it stands.
        decisions = [_gate(c, d, signals, policy) for c, d in zip(registry, decisions, strict=True)]
    fitted, report = fit_budget(registry, decisions, situation, budget.target)
    return Plan(signals=signals, decisions=fitted, budget=report, warnings=tuple(warnings))


def _gate(component: Component, decision: Decision, signals: Signals, policy: Policy) -> Decision:
    """Take back an omission when the signals that led to it cannot be trusted."""
    if decision.path not in JUDGED_OMITS:
        return decision
    if signals.family_confidence < policy.fail_open_threshold:
        reason = "the family is too uncertain to omit anything"
    elif signals.injection_suspect and (
        policy.injection_suspect_action == "fail_open_all" or component.type == "policy"
    ):
        reason = "prompt injection is suspected"
    else:
        return decision
    return replace(
        decision, action="include", path="fail_open", reason=reason, overruled=decision.path
    )


def _oddities(
    registry: Sequence[Component], situation: Situation, active: frozenset[str], policy: Policy
) -> Iterator[str]:
    runtime, constraints, family = situation.runtime, situation.constraints, situation.family
    named = active.union(
        runtime.available_tool_ids,
        runtime.unavailable_tool_ids,
        constraints.always_include,
        constraints.never_include,
    )
    for name in sorted(named - {component.id for component in registry}):
        yield f"unknown id {name!r} is ignored"
    for component in registry:
        if family in component.required_when and family in component.safe_to_omit_when:
            yield f"{component.id!r} is both required and safe to omit for {family}"
    if policy.injection_suspect_action not in ("warn_and_continue", "fail_open_all"):
        yield f"unknown action {policy.injection_suspect_action!r}: using warn_and_continue"
