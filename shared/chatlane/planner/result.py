"""What `plan()` returns: the partition, the budget report, a trace and a summary."""

from typing import Any

import msgspec

from chatlane.planner.budget import BudgetReport
from chatlane.planner.inputs import Signals
from chatlane.planner.ladder import JUDGED_OMITS, Decision
from chatlane.planner.registry import Action


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The decision on every component of a registry, for one request."""

    signals: Signals
    """The signals used, whether the caller's or the router's."""
    decisions: tuple[Decision, ...]
    """One for each component, in registry order."""
    budget: BudgetReport
    warnings: tuple[str, ...] = ()

    @property
    def selected(self) -> list[Decision]:
        return self._with("include")

    @property
    def omitted(self) -> list[Decision]:
        return self._with("omit")

    @property
    def deferred(self) -> list[Decision]:
        """Withheld this turn, but not judged unnecessary."""
        return self._with("defer")

    @property
    def risk_flags(self) -> list[str]:
        flags = {
            "injection_suspect": self.signals.injection_suspect,
            "budget_infeasible_protected_component": self.budget.overflow,
        }
        return [flag for flag, raised in flags.items() if raised]

    def trace(self) -> dict[str, Any]:
        """The whole reasoning as JSON-ready data. It holds no message text and no bodies."""
        trace: dict[str, Any] = msgspec.to_builtins(
            {
                "signals": self.signals,
                "decisions": self.decisions,
                "gateChanges": [d.id for d in self.decisions if d.overruled in JUDGED_OMITS],
                "budget": self.budget,
                "failOpen": [d.id for d in self.selected if d.path == "fail_open"],
                "riskFlags": self.risk_flags,
                "warnings": self.warnings,
            }
        )
        return trace

    def summary(self) -> str:
        """A few lines of Markdown."""
        signals, budget = self.signals, self.budget
        target = "no limit" if budget.target is None else f"target {budget.target}"
        return (
            "# Context plan\n\n"
            f"- Family: `{signals.prompt_family}` (confidence {signals.family_confidence:.2f})\n"
            f"- Components: {len(self.selected)} selected, {len(self.omitted)} omitted, "
            f"{len(self.deferred)} deferred\n"
            f"- Budget: {budget.tokens_after_trim} tokens, {target}, "
            f"{len(budget.trimmed)} trimmed\n"
            f"- Flags: {', '.join(f'`{flag}`' for flag in self.risk_flags) or 'none'}\n"
        )

    def _with(self, action: Action) -> list[Decision]:
        return [decision for decision in self.decisions if decision.action == action]
