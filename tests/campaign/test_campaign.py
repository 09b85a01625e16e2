import pytest

from tests.campaign import acts, sabotage
from tests.campaign.faults import KINDS
from tests.campaign.fleet import Sabotage
from tests.campaign.run import Plan, run_campaign
from tests.campaign.stage import PLATFORMS

pytestmark = pytest.mark.timeout(600)


async def test_every_act_and_every_kind_of_fault_breaks_no_promise(tmp_path):
    plan = Plan(messages=300, faults=len(KINDS), chats=30, per_second=8)
    result = await run_campaign(plan, tmp_path)
    assert result.findings.problems == {}
    assert result.faults.keys() == KINDS.keys()
    assert result.acts.keys() == {(p, act.__name__) for p in PLATFORMS for act in acts.WEIGHTS}


async def test_a_lease_that_keeps_nobody_out_and_a_commit_that_repeats_are_caught(tmp_path):
    lease = Sabotage("chatlane.pipeline.accept:ACCEPT", "if not is_leased(lane) and", "if")
    commit = Sabotage(
        "chatlane.pipeline.inbox:COMMIT", "if not holds(lane, args.token)", "if false"
    )
    plan = Plan(
        messages=60,
        faults=1,
        chats=10,
        per_second=12,
        slow_share=0.7,
        kinds=("lose the answer to commit",),
        acts=(acts.write,),
        sabotage=(lease, commit),
        # A worker stops when a renewal shows that its lease is gone, so renewals must be rare.
        env={"CHATLANE_LEASE_SECONDS": "30"},
    )
    problems = (await run_campaign(plan, tmp_path)).findings.problems
    assert {"overlapping turns", "committed twice", "unmarked repeat"} <= problems.keys()


async def test_careless_tools_erasure_prompts_and_caps_are_caught(tmp_path):
    plan = Plan(
        messages=40,
        faults=1,
        chats=4,
        per_second=12,
        kinds=("one user outspends the cap",),
        acts=(acts.forget, acts.approve_tool),
        sabotage=(
            sabotage.ToolsRunTwiceUnasked(),
            sabotage.ForgetErasesNothing(),
            sabotage.ContextIsShared(),
        ),
        env={"CHATLANE_USER_DAILY_TOKENS": "0"},
    )
    problems = (await run_campaign(plan, tmp_path)).findings.problems
    assert problems.keys() >= {
        *("tool ran twice", "tool ran unapproved", "erased text is back"),
        *("another chat's text", "cap passed"),
    }
