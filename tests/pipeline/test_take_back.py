"""/retry and /undo."""

import pytest

from tests.fakes.telegram.people import JPEG
from tests.waiting import talk


async def test_retry_replaces_the_last_answer(ada, model):
    for answer in ("Alpha.", "Bravo.", "Charlie.", "Delta."):
        model.will_say(answer)
    assert await talk(ada, "one", "two", "/retry") == "Charlie."
    assert model.requests[2].question == "two"
    assert "Bravo" not in model.requests[2].text
    await talk(ada, "three")
    seen = model.requests[3].text
    assert ("Alpha." in seen, "Bravo." in seen, "Charlie." in seen) == (True, False, True)


@pytest.mark.parametrize("ending", ["rejected", "empty", "stopped"])
async def test_retry_asks_a_message_that_got_no_answer(ada, model, gateway, ending):
    await talk(ada, "one")
    if ending == "stopped":
        running = model.will_hang()
        ada.says("two")
        await running.started
        await talk(ada, "/stop")
    else:
        model.will_fail(400) if ending == "rejected" else model.will_say()
        await talk(ada, "two")
    await gateway.settled()
    assert await talk(ada, "/retry") == "You said: two"
    assert "You said: one" in model.requests[-1].text
    assert "stopped this answer" not in model.requests[-1].text
    assert await gateway.dead() == []


async def test_retry_shows_an_album_again(ada, model):
    ada.sends_album([JPEG + b"1", JPEG + b"2"], "which is better?")
    await ada.replies(1)
    await talk(ada, "/retry")
    assert [len(asked.images) for asked in model.requests] == [2, 2]


async def test_undo_goes_back_turn_by_turn(ada, model):
    await talk(ada, "heron", "zebra", "giraffe")
    assert "Undone" in await talk(ada, "/undo", "/undo")
    assert "no recent message" in await talk(ada, "/retry")
    await talk(ada, "and now?")
    seen = model.requests[-1].text
    assert ("heron" in seen, "zebra" in seen, "giraffe" in seen) == (True, False, False)
    assert "nothing to undo" in await talk(ada, "/new", "/undo")


async def test_a_turn_that_changed_something_is_not_repeated(ada, model):
    model.will_call("set_reminder", {"text": "tea", "when": "in 1 hour"})
    assert "will not repeat" in await talk(ada, "remind me", "/retry")
    assert "stays done" in await talk(ada, "/undo")
    assert (await talk(ada, "/reminders")).count("tea") == 1


async def test_nobody_takes_back_somebody_elses_turn_or_a_running_one(ada, telegram, model):
    group = telegram.group(bot_is_admin=True)
    owner, bob, eve = (p.inside(group) for p in (ada, telegram.user("Bob"), telegram.user("Eve")))
    await talk(bob, "@lane_bot hello")
    for person, command in ((eve, "/undo"), (eve, "/retry"), (owner, "/retry")):
        assert "somebody else's" in await talk(person, command)
    assert "Undone" in await talk(owner, "/undo")

    running = model.will_hang()
    bob.says("@lane_bot again")
    await running.started
    assert "still working" in await talk(bob, "/undo")
