import pytest

from chatlane.features.reminders.firing import sweep
from chatlane.pipeline.erasure import forget
from chatlane.pipeline.registry import REGISTRY
from chatlane.settings import Settings
from tests.reminders.support import make_due
from tests.waiting import talk


async def asks_for(person, model, **reminder):
    """Returns what the tool told the model."""
    model.will_call("set_reminder", {"when": "in 1 hour", **reminder})
    model.will_say("Will do.")
    replies = len(person.chat.messages)
    person.says("/ask@lane_bot remind me later, please")
    assert (await person.replies(replies + 1))[replies] == "Will do."
    result = model.requests[-1].tool_results[-1]
    assert "is set for" in result
    return result


async def test_a_reminder_arrives_as_written_and_is_remembered(ada, model):
    await asks_for(ada, model, text="buy *2* <eggs>", when="in 1 second")
    assert (await ada.replies(2))[-1] == "Reminder: buy *2* <eggs>"
    assert len(model.requests) == 2
    ada.says("What was that about?")
    await ada.replies(3)
    assert "Reminder: buy *2* <eggs>" in model.requests[-1].text


async def test_a_scheduled_prompt_is_answered_by_the_model(ada, model, gateway):
    await asks_for(ada, model, text="Write a haiku about rain", run=True)
    model.will_say("Rain on the tin roof")
    await make_due(gateway.database)
    await ada.sees("Rain on the tin roof")
    assert "Write a haiku about rain" in model.requests[-1].question


async def test_after_downtime_three_workers_send_one_late_reminder(ada, model, gateway):
    await asks_for(ada, model, text="stretch", repeat="1 hour")
    await gateway.stop("worker")
    await make_due(gateway.database, ago_ms=86_400_000)
    await gateway.start("worker", "worker", "worker")
    await ada.sees("This is late. It was due on")
    await gateway.settled()
    assert sum("stretch" in text for text in ada.chat.texts) == 1


async def test_in_a_group_the_reminder_replies_to_the_request(ada, model, gateway, telegram):
    there = ada.inside(telegram.group())
    await asks_for(there, model, text="stand-up")
    await make_due(gateway.database)
    reminder = await there.sees("Reminder for Ada: stand-up")
    assert reminder.reply_to == there.chat.messages[0].reply_to is not None
    ada.says("/reminders")
    assert await ada.replies(1) == ["There are no reminders here."]


async def test_erasing_a_user_finds_a_reminder_that_fired_after_long_silence(ada, model, gateway):
    database, user = gateway.database, f"telegram:{ada.id}"
    await asks_for(ada, model, text="renew the passport", repeat="1000 hours")
    await database.redis.delete(database.key("places", user))  # As if it had expired.
    await make_due(database)
    await ada.sees("renew the passport")
    await forget(database, REGISTRY, user)
    assert await gateway.keys("reminder*") == await gateway.keys("history:*") == []


async def test_reminders_are_listed_and_cancelled_with_buttons(ada, model):
    for text in ("tea", "walk", "bed"):
        await asks_for(ada, model, text=text)
    ada.says("/reminders")
    listed = await ada.sees("#2 walk")
    ada.presses(listed, "Cancel #2")
    ada.presses(listed, "Cancel #2")
    ada.presses(listed, "Cancel all of mine")
    ada.says("/reminders")
    assert (await ada.replies(8))[4:] == [
        "Cancelled 1 reminder.",
        "You have no such reminder here. /reminders lists yours.",
        "Cancelled 2 reminders.",
        "There are no reminders here.",
    ]


async def test_a_city_leads_to_its_zone(ada, model):
    ada.says("/timezone lisbon")
    ada.presses(await ada.sees("Did you mean Europe/Lisbon?"), "Europe/Lisbon")
    await ada.sees("Time zone set.")
    ada.says("/timezone")
    assert "(Europe/Lisbon)" in (await ada.sees("For you it is")).text
    assert "at 09:00 (Europe/Lisbon)" in await asks_for(ada, model, text="tea", when="9:00")


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ("/timezone", "Name a large city"),
        ("/timezone UTC+3", "Name a large city"),
        ("/reminders cancel", "/reminders cancel ID"),
    ],
)
async def test_an_incomplete_command_gets_its_cure(ada, command, cure):
    ada.says(command)
    assert cure in (await ada.replies(1))[0]


@pytest.mark.parametrize("failure", [None, 400])
async def test_the_user_learns_of_a_reminder_that_the_model_does_not_mention(ada, model, failure):
    model.will_call("set_reminder", {"text": "tea", "when": "in 1 hour"})
    model.will_fail(failure) if failure else model.will_say()
    reply = await talk(ada, "remind me")
    assert reply.endswith("Reminder #1 is set for 1 hour from now.")
    assert "ask again" not in reply


@pytest.mark.parametrize("answer", ["", "NO_NEWS", "It is still 4 euros.\n\n**NO\\_NEWS**"])
async def test_a_scheduled_prompt_with_nothing_to_tell_is_silent(ada, model, gateway, answer):
    await asks_for(ada, model, text="Tell me only if it changed", repeat="1 hour", run=True)
    for said in ("It costs 4 euros.", answer, "It costs 5 euros."):
        run = model.will_say(said)
        await make_due(gateway.database)
        await sweep(gateway.database, Settings(access="open"))
        await run.closed
        await gateway.settled()
    assert ada.chat.texts[1:] == ["It costs 4 euros.", "It costs 5 euros."]
    assert "It costs 4 euros." in model.requests[-1].text
