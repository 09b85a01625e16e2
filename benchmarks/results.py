"""What a run found: figures, and targets met or missed."""

from dataclasses import dataclass, field
from statistics import median
from typing import Literal


@dataclass
class Figure:
    title: str
    samples: dict[str, list[float]]
    """By contender, one for each repeat."""
    charted: bool = False

    def median(self, contender: str) -> float | None:
        return median(found) if (found := self.samples.get(contender)) else None


@dataclass
class Target:
    title: str
    contender: str
    value: float | None
    """None if it could not be measured."""
    unit: str
    bound: Literal["at least", "at most"]
    must: float | None = None
    aim: float | None = None

    def verdict(self, limit: float) -> str:
        if self.value is None:
            return "not measured"
        is_met = self.value >= limit if self.bound == "at least" else self.value <= limit
        return "met" if is_met else "missed"


@dataclass
class Cost:
    value: float = 0
    held_ms: float | None = None
    """The longest that anything else had to wait meanwhile."""


@dataclass
class Growth:
    """A feature's costs at its usual size and at ten times that, one for each repeat."""

    unit: str
    usual: list[Cost] = field(default_factory=list)
    large: list[Cost] = field(default_factory=list)

    @property
    def medians(self) -> list[float]:
        return [median(cost.value for cost in costs) for costs in (self.usual, self.large)]


@dataclass
class Failure:
    case: str
    contender: str
    reason: str
    is_fatal: bool


@dataclass
class Results:
    setup: dict[str, str] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    growth: dict[str, Growth] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)


def ratio(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or not theirs else ours / theirs
