"""Raw Telegram updates, through `govern_update`."""

import json
import subprocess
import sys

import pytest

from chatlane.planner import derive_signals, govern_update
from tests.planner.builders import CODING, EXAMPLES, component, ids

COMPONENTS = [component("code", requiredWhen=[CODING])]
QUESTION = "debug this python exception"
GROUP = {"chat": {"type": "supergroup"}}


def family(update):
    return govern_update(COMPONENTS, update).prompt_family


def test_a_photos_caption_is_its_text():
    assert family({"message": {"caption": QUESTION, "photo": []}}) == CODING


@pytest.mark.parametrize(
    "kind",
    [
        "edited_message",
        "channel_post",
        "edited_channel_post",
        "business_message",
        "edited_business_message",
    ],
)
def test_the_message_inside_any_update_is_read(kind):
    assert family({kind: GROUP}) == "group_chat_behavior"
    assert family({kind: {"chat": {"type": "channel"}, "text": QUESTION}}) == CODING


def test_a_button_press_in_a_group_keeps_the_etiquette():
    assert family({"callback_query": {"message": GROUP}}) == "group_chat_behavior"


def test_a_topics_opening_notice_is_no_reply_but_a_quote_from_elsewhere_is():
    opening = {"forum_topic_created": {"name": "Trips"}}

    assert derive_signals({"message": {"reply_to_message": opening}}) is None
    assert family({"message": {"external_reply": {"origin": {}}}}) == "history_sensitive"


def test_a_group_outranks_what_the_text_says():
    assert govern_update(COMPONENTS, {"message": GROUP | {"text": QUESTION}}).prompt == ""


@pytest.mark.parametrize("answer", ["yes", "no", "ok"])
def test_a_bare_answer_leans_on_history(answer):
    assert family({"message": {"text": answer}}) == "history_sensitive"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("what is the zip code of Austin?", "general_default"),
        ("ideas for our secret santa", "general_default"),
        ("hi there", "simple_greeting"),
        ("hello 👋", "simple_greeting"),
    ],
)
def test_everyday_words_are_not_taken_for_jargon(text, expected):
    assert family({"message": {"text": text}}) == expected


@pytest.mark.parametrize(
    "update",
    [None, [], {"message": 5}, {"message": {"text": 5, "chat": "x", "reply_to_message": "y"}}],
)
def test_malformed_fields_count_as_absent(update):
    assert family(update) == "general_default"


def test_a_long_title_is_cut_between_characters_and_emoji_cost_two_units():
    governed = govern_update([component("a", "scaffold", title="🙂" * 130, body="🙂🙂🙂")], {})

    assert governed.prompt == f"## {'🙂' * 120}\n\n🙂🙂🙂"
    assert (governed.registry[0].chars_approx, governed.registry[0].tokens_approx) == (6, 2)


def test_a_policy_is_sent_by_default():
    assert ids(govern_update([component("rules", "policy")], {}).plan.selected) == ["rules"]


def test_formatting_has_the_lowest_default_priority_and_scaffolds_the_highest():
    expected = {"scaffold": 8, "policy": 8, "tool": 7, "skill": 6, "history": 6, "memory": 5}
    expected["output_format"] = 4

    registry = govern_update([component(t, t, budgetPriority=99) for t in expected], {}).registry

    assert {entry.type: entry.budget_priority for entry in registry} == expected


def test_the_library_example_builds_a_model_request():
    update = {"message": {"chat": {"type": "private"}, "text": "Can I have a refund?"}}

    output = subprocess.check_output(
        [sys.executable, EXAMPLES / "planner_library.py"], input=json.dumps(update), text=True
    )

    system = json.loads(output)["messages"][0]["content"]
    assert "## Returns" in system
    assert "## Delivery" not in system
