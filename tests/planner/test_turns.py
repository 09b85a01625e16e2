"""A bot over the turns of a chat."""

import pytest

from chatlane.botfile import load_bot
from chatlane.planner import Bot, McpServer, PlanError, carry_over
from tests.planner.builders import CODING, EXAMPLES, component, ids

DEBUG = "debug this python exception"


def chat(bot, *texts, **place):
    """What each message is sent with."""
    active, sent = {}, []
    for text in texts:
        plan = bot.plan_turn(text, active=list(active), **place)
        active = carry_over(active, plan)
        sent.append(plan.selected)
    return sent


def test_a_skill_stays_for_three_follow_ups_and_then_lapses():
    sent = chat(load_bot(None), DEBUG, *["yes"] * 4)

    assert ["skill.coding" in selected for selected in sent] == [True] * 4 + [False]


def test_returning_to_a_subject_renews_its_skill():
    sent = chat(load_bot(None), DEBUG, "yes", "yes", DEBUG, "yes", "yes", "yes")

    assert all("skill.coding" in selected for selected in sent)


def test_small_talk_and_group_etiquette_do_not_linger():
    bot = Bot([component("manners", requiredWhen=["simple_greeting", "group_chat_behavior"])])

    for plan in (bot.plan_turn("hello"), bot.plan_turn("hello", is_group=True)):
        assert plan.selected == ("manners",)
        assert carry_over({}, plan) == {}


def test_a_topic_lingers_even_in_a_group():
    faq = load_bot(EXAMPLES / "bots/faq/bot.toml")

    assert "faq.returns" in chat(faq, "I want a refund", "how long?", is_group=True)[1]


def test_a_reply_keeps_the_skill_in_use_and_forgets_one_that_is_gone():
    plan = load_bot(None).plan_turn("and?", is_reply=True, active=["skill.coding", "deleted"])

    assert "skill.coding" in plan.selected
    assert "deleted" not in plan.selected


@pytest.mark.parametrize(
    ("text", "place", "turns"),
    [
        ("hello", {}, 4),
        ("how tall is a giraffe?", {}, 12),
        ("hello", {"is_group": True}, 12),
        ("as we discussed last time, what did I pick?", {}, 200),
        ("hello", {"is_reply": True}, 200),
        ("hello", {"is_reply": True, "is_group": True}, 200),
    ],
)
def test_history_reaches_as_far_back_as_the_message_needs(text, place, turns):
    assert load_bot(None).plan_turn(text, **place).history_turns == turns


def test_the_model_gets_protected_sections_first():
    bot = Bot([component("a", "scaffold"), component("z", "policy", riskLevel="critical")])

    plan = bot.plan_turn("hello")

    assert plan.prompt == "## a\n\nText of a.\n\n## z\n\nText of z."
    assert plan.system_prompt == "## z\n\nText of z.\n\n## a\n\nText of a."
    assert ids(plan.decisions) == ["z", "a"]


@pytest.mark.parametrize(
    "path", [None, EXAMPLES / "bots/team.json", EXAMPLES / "bots/faq/bot.toml"]
)
def test_shipped_bots_are_clean_and_show_exactly_what_the_model_gets(path):
    bot = load_bot(path)

    plan = bot.plan_turn("hello", active=list(bot.components))

    assert plan.omitted == bot.warnings == ()
    assert plan.prompt == plan.system_prompt


def test_a_tight_budget_drops_formatting_but_not_the_skill_that_is_needed():
    plan = load_bot(None).plan_turn(DEBUG, token_budget=10)

    assert plan.selected == ("core.persona", "core.safety", "skill.coding")
    assert "Over the budget of 10" in plan.explain()


def test_an_explanation_gives_reasons_but_no_bodies():
    bot = Bot([component("code", requiredWhen=[CODING]), component("spare")])

    explanation = bot.plan_turn(DEBUG).explain()

    assert f"Sent:\n• code (4 tokens): required for {CODING}" in explanation
    assert "Left out:\n• spare (4 tokens): nothing in the message calls for it" in explanation
    assert "Text of" not in explanation


def test_a_servers_tools_are_governed_and_counted_but_stay_out_of_the_prompt():
    bot = Bot([component("base", "scaffold")], topics={"weather": {"cues": ["rain"]}})
    weather = McpServer(command=("weather",), topics=("weather",))
    clock = McpServer(command=("clock",))
    bot = bot.extended(
        [weather.tool_component("forecast", "x" * 400), clock.tool_component("now", "x" * 40)]
    )

    raining = bot.plan_turn("is it raining?", tools=bot.tool_ids)

    assert raining.selected == ("base", "forecast", "now")
    assert raining.stats.selected_tokens == 114
    assert raining.system_prompt == "## base\n\nText of base."
    assert bot.plan_turn("hello", tools=bot.tool_ids).omitted == ("forecast",)
    assert bot.plan_turn("rain?", tools=frozenset(), active=["now"]).deferred == ("forecast", "now")


def test_an_omitted_skill_can_be_fetched_by_name():
    bot = Bot([component("spare")])

    assert bot.component("spare").section == "## spare\n\nText of spare."
    assert bot.component("other") is None


def test_an_added_component_cannot_replace_one():
    bot = Bot([component("a")])

    with pytest.raises(PlanError, match="used twice"):
        bot.extended([bot.component("a")])
