"""Short ways to write the planner's inputs."""

import json
from pathlib import Path

from chatlane.planner import plan

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[2] / "examples"
CODING = "coding_build_debug"
OPS = "ops_security_change_risk"


def golden(name):
    return [json.loads(line) for line in (DATA / name).read_bytes().splitlines()]


def entry(id, **fields):
    """A registry entry: a droppable skill that is left out unless required."""
    return {
        "id": id,
        "type": "skill",
        "tokensApprox": 100,
        "riskLevel": "low",
        "requiredWhen": [],
        "safeToOmitWhen": [],
        "defaultAction": "omit",
        "omissionPolicy": "allow",
        "retainPolicy": "optional",
        "budgetPriority": 5,
        "evidenceRequired": None,
    } | fields


def signals(family=CODING, **fields):
    return {"promptFamily": family, "familyConfidence": 0.9, "injectionSuspect": False} | fields


def plan_for(*registry, **inputs):
    return plan({"registry": list(registry), "requestSignals": signals(), **inputs})


def component(id, type="skill", **fields):
    """A bot's component."""
    return {"id": id, "type": type, "body": f"Text of {id}."} | fields


def ids(decisions):
    return [decision.id for decision in decisions]
