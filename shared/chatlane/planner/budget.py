"""Trims a plan to its token target."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from chatlane.planner.ladder import Decision, Situation
from chatlane.planner.registry import Component
from chatlane.planner.validation import Record

LARGE_TOKENS = 500


class BudgetReport(Record, frozen=True, kw_only=True):
    target: int | None
    tokens_before_trim: int
    tokens_after_trim: int
    trimmed: tuple[str, ...]
    """Ids, in the order of removal."""
    overflow: bool
    tokens_by_type: dict[str, int]


def fit_budget(
    registry: Sequence[Component],
    decisions: Sequence[Decision],
    situation: Situation,
    target: int | None,
) -> tuple[tuple[Decision, ...], BudgetReport]:
    """`decisions` go in registry order, in and out. Nothing required is ever trimmed."""
    included = [c for c, d in zip(registry, decisions, strict=True) if d.action == "include"]
    before = after = sum(component.tokens_approx for component in included)
    trimmed = []
    if target is not None:
        spare = [c for c in included if c.droppable and not situation.requirement(c)]
        spare.sort(key=lambda c: (c.budget_priority, c.tokens_approx < LARGE_TOKENS))
        for component in spare:
            if after <= target:
                break
            trimmed.append(component.id)
            after -= component.tokens_approx

    gone = set(trimmed)
    by_type: Counter[str] = Counter()
    for component in included:
        if component.id not in gone:
            by_type[component.type] += component.tokens_approx
    report = BudgetReport(
        target=target,
        tokens_before_trim=before,
        tokens_after_trim=after,
        trimmed=tuple(trimmed),
        overflow=target is not None and after > target,
        tokens_by_type=dict(by_type),
    )
    return tuple(_trim(d) if d.id in gone else d for d in decisions), report


def _trim(decision: Decision) -> Decision:
    return replace(
        decision,
        action="omit",
        path="budget_trim",
        reason="trimmed to fit the budget",
        overruled=decision.overruled or decision.path,
    )
