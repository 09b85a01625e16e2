"""What holds for every plan, over seeded random registries and inputs."""

import random
from typing import get_args

import pytest

from chatlane.planner import plan
from chatlane.planner.registry import FAMILIES, ComponentType
from tests.planner.builders import entry, ids, signals


def random_inputs(rng):
    def some(items):
        return rng.sample(items, rng.randint(0, min(len(items), 3)))

    registry = [
        entry(
            f"c{n}",
            type=rng.choice(get_args(ComponentType)),
            tokensApprox=rng.randint(1, 900),
            riskLevel=rng.choice(["low", "low", "medium", "high"]),
            requiredWhen=some(FAMILIES),
            safeToOmitWhen=some(FAMILIES),
            defaultAction=rng.choice(["include", "omit", "defer"]),
            omissionPolicy=rng.choice(["allow"] * 4 + ["fail_open", "never"]),
            retainPolicy=rng.choice(["optional"] * 6 + ["durable", "mandatory", "safety_critical"]),
            budgetPriority=rng.randint(1, 10),
        )
        for n in range(rng.randint(1, 15))
    ]
    names = [c["id"] for c in registry] + ["ghost"]
    return {
        "registry": registry,
        "requestSignals": signals(
            rng.choice(FAMILIES),
            familyConfidence=rng.choice([0.2, 0.7, 1]),
            injectionSuspect=rng.random() < 0.3,
            activeSkillIds=some(names),
        ),
        "runtime": {
            "availableToolIds": some(names),
            "unavailableToolIds": some(names),
            "capabilityInventoryComplete": rng.random() < 0.5,
        },
        "constraints": {"alwaysInclude": some(names), "neverInclude": some(names)},
        "budget": {"totalPromptTokenTarget": rng.choice([0, rng.randint(1, 4000)])},
    }


@pytest.fixture(scope="module")
def plans():
    cases = [random_inputs(random.Random(seed)) for seed in range(1000)]
    return [(inputs, plan(inputs)) for inputs in cases]


def test_every_component_is_placed_exactly_once(plans):
    for inputs, result in plans:
        placed = ids(result.selected + result.omitted + result.deferred)
        assert sorted(placed) == sorted(c["id"] for c in inputs["registry"])


def test_a_protected_component_is_never_omitted(plans):
    for inputs, result in plans:
        for c, decision in zip(inputs["registry"], result.decisions, strict=True):
            if c["omissionPolicy"] == "never" or c["retainPolicy"] not in ("optional", "durable"):
                assert decision.action == "include" or decision.path == "runtime_unavailable"


def test_a_required_component_is_withheld_only_on_the_callers_word(plans):
    for inputs, result in plans:
        for c, decision in zip(inputs["registry"], result.decisions, strict=True):
            if result.signals.prompt_family in c["requiredWhen"] and decision.action != "include":
                assert decision.path in ("runtime_unavailable", "never_include")


def test_a_plan_fits_its_target_or_says_that_it_does_not(plans):
    for inputs, result in plans:
        target = inputs["budget"]["totalPromptTokenTarget"]
        tokens = sum(decision.tokens for decision in result.selected)
        assert tokens == result.budget.tokens_after_trim
        assert result.budget.overflow == (0 < target < tokens)


def test_suspecting_injection_never_takes_a_component_away(plans):
    for inputs, result in plans:
        suspicious = inputs["requestSignals"] | {"injectionSuspect": True}
        wary = plan(inputs | {"requestSignals": suspicious, "budget": {}})
        assert set(ids(wary.selected)) >= set(ids(result.selected))
