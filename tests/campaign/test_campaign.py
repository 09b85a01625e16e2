from dataclasses import replace

import pytest

from tests.campaign.faults import KINDS
from tests.campaign.fleet import Sabotage
from tests.campaign.run import Plan, run_campaign


@pytest.mark.timeout(600)
async def test_every_kind_of_fault_loses_nothing(tmp_path):
    plan = Plan(messages=300, faults=len(KINDS), chats=30, per_second=15)
    result = await run_campaign(plan, tmp_path)
    assert result.findings.problems == {}
    assert result.faults.keys() == KINDS.keys()


async def test_a_lease_that_keeps_nobody_out_is_caught(tmp_path):
    broken = Sabotage("chatlane.pipeline.accept:ACCEPT", "if not is_leased(lane) and", "if")
    plan = Plan(messages=40, faults=0, chats=12, per_second=12, slow_share=0.5)
    result = await run_campaign(replace(plan, sabotage=(broken,)), tmp_path)
    assert "overlapping turns" in result.findings.problems


async def test_a_commit_that_can_be_repeated_is_caught(tmp_path):
    broken = Sabotage(
        "chatlane.pipeline.inbox:COMMIT", "if not holds(lane, args.token)", "if false"
    )
    plan = Plan(messages=20, faults=1, chats=5, kinds=("lose the answer to commit",))
    result = await run_campaign(replace(plan, sabotage=(broken,)), tmp_path)
    assert {"committed twice", "unmarked repeat"} <= result.findings.problems.keys()
