"""`plan()`: its reports, and where it departs from zam-context-plane on purpose."""

import json

import pytest

from chatlane.planner import PlanError, plan
from tests.planner.builders import CODING, OPS, entry, ids, plan_for, signals


def test_a_message_on_two_subjects_gets_the_skills_for_both():
    registry = [
        entry("code", requiredWhen=[CODING]),
        entry("ops", requiredWhen=[OPS]),
        entry("not-for-code", defaultAction="include", safeToOmitWhen=[CODING]),
        entry("not-for-ops", defaultAction="include", safeToOmitWhen=[OPS]),
        entry("for-neither", defaultAction="include", safeToOmitWhen=[OPS, CODING]),
        entry("research", requiredWhen=["research_investigation"]),
    ]

    result = plan({"registry": registry, "request": {"text": "deploy this python code"}})

    assert ids(result.selected)[:4] == ["code", "ops", "not-for-code", "not-for-ops"]
    assert "research" in ids(result.omitted)


def test_the_budget_trims_optional_components_and_reports_the_rest_as_overflow():
    result = plan_for(
        entry("required", requiredWhen=[CODING], budgetPriority=1),
        entry("pinned", budgetPriority=1),
        entry("active", budgetPriority=1),
        entry("optional", defaultAction="include", budgetPriority=10),
        requestSignals=signals(activeSkillIds=["active"]),
        constraints={"alwaysInclude": ["pinned"]},
        budget={"totalPromptTokenTarget": 150},
    )

    assert ids(result.selected) == ["required", "pinned", "active"]
    assert result.budget.trimmed == ("optional",)
    assert result.budget.tokens_by_type == {"skill": 300}
    assert result.risk_flags == ["budget_infeasible_protected_component"]


def test_never_include_yields_only_to_deferral_protection_and_always_include():
    registry = [
        entry("required", requiredWhen=[CODING]),
        entry("policy", type="policy"),
        entry("deferred", defaultAction="defer"),
        entry("protected", retainPolicy="mandatory"),
        entry("pinned"),
    ]

    result = plan_for(
        *registry,
        constraints={"neverInclude": [c["id"] for c in registry], "alwaysInclude": ["pinned"]},
        requestSignals=signals(injectionSuspect=True),
        policy={"injectionSuspectAction": "fail_open_all"},
    )

    assert ids(result.omitted) == ["required", "policy"]
    assert ids(result.deferred) == ["deferred"]
    assert ids(result.selected) == ["protected", "pinned"]


@pytest.mark.parametrize(
    ("target", "reserve", "kept"), [(200, 0, 2), (200, 1, 1), (200, 200, 0), (0, 500, 2)]
)
def test_tokens_reserved_for_the_user_come_off_a_target(target, reserve, kept):
    result = plan_for(
        entry("a", defaultAction="include"),
        entry("b", defaultAction="include"),
        budget={"totalPromptTokenTarget": target, "reservedUserTokens": reserve},
    )

    assert len(result.selected) == kept


def test_a_doubtful_caller_omits_nothing_but_the_routers_fallback_plans_normally():
    doubtful = plan_for(entry("a"), requestSignals=signals(familyConfidence=0.1))
    routed = plan({"registry": [entry("a")], "request": {"text": ""}})

    assert ids(doubtful.selected) == doubtful.trace()["gateChanges"] == ["a"]
    assert routed.signals.family_confidence < 0.7
    assert ids(routed.omitted) == ["a"]


def test_an_unknown_family_is_planned_as_general_with_a_warning():
    result = plan_for(entry("a", requiredWhen=["general_default"]), requestSignals=signals("chess"))

    assert ids(result.selected) == ["a"]
    assert "unknown family 'chess': using general_default" in result.warnings


def test_a_component_both_required_and_omittable_keeps_its_place():
    result = plan_for(
        entry("torn", requiredWhen=[CODING], safeToOmitWhen=[CODING]),
        entry("plain", defaultAction="include"),
    )

    assert ids(result.selected) == ["torn", "plain"]
    assert f"'torn' is both required and safe to omit for {CODING}" in result.warnings


def test_metadata_costs_what_it_says_and_pushes_nothing_out():
    result = plan_for(
        entry("label", tokensApprox=0, metadataOnly=True, retainPolicy="mandatory"),
        entry("real", defaultAction="include"),
        budget={"totalPromptTokenTarget": 100},
    )

    assert ids(result.selected) == ["label", "real"]


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"budget": {"maxSkillTokens": 5}}, "budget: unknown field 'maxSkillTokens'"),
        ({"activeIds": {"activeSkillIds": ["a"]}}, "unknown field 'activeIds'"),
        ({"registry": []}, "at least one"),
        ({"registry": [entry("a"), entry("a")]}, "'a': id is used twice"),
        ({"registry": [entry("a", tokensApprox=0)]}, "'a': tokensApprox must be at least 1"),
        ({"registry": [entry("a", riskLevel="critical")]}, "'a': riskLevel critical needs"),
        ({"requestSignals": None}, "request.text or requestSignals"),
    ],
)
def test_input_that_would_be_ignored_or_lost_is_refused(inputs, complaint):
    with pytest.raises(PlanError, match=complaint):
        plan_for(entry("a"), **inputs)


def test_the_trace_and_summary_explain_the_plan_without_the_message():
    result = plan(
        {
            "registry": [entry("a", requiredWhen=[CODING]), entry("hammer", type="tool")],
            "request": {"text": "debug this python exception, Zebedee"},
            "constraints": {"alwaysInclude": ["ghost"]},
        }
    )

    trace = result.trace()
    assert trace["decisions"][0]["reason"] == f"required for {CODING}"
    assert trace["failOpen"] == ["hammer"]
    assert "unknown id 'ghost' is ignored" in trace["warnings"]
    assert "runtime was not given, so its defaults apply" in trace["warnings"]
    assert "2 selected, 0 omitted, 0 deferred" in result.summary()
    assert "Zebedee" not in json.dumps(trace) + result.summary()
