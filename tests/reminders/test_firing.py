import asyncio
import time

import pytest

from chatlane.features.reminders import firing
from chatlane.features.reminders.clock import HOUR_MS, time_in_words
from chatlane.features.reminders.firing import sweep
from chatlane.pipeline.lanes import drop_work
from chatlane.settings import DAY_MS, Settings
from tests.reminders.support import GROUP, Bot, make_due


async def test_a_reminder_fires_when_due_and_leaves_nothing(bot):
    await bot.remind("tea ☕")
    await sweep(bot.database, bot.settings)
    assert await bot.stream("inbox") == []
    await bot.time_passes()
    turn = await bot.next_turn()
    assert (turn.first.timer, turn.first.text) == ("reminder", "Reminder: tea ☕")
    assert await bot.reminder_keys() == []


async def test_a_sweep_stays_for_what_is_about_to_be_due(bot):
    await bot.remind(when="in 0.3 seconds")
    (due,) = await bot.due_times()
    await sweep(bot.database, bot.settings, ahead_s=5)
    assert (await bot.next_turn()).lease.entries[0].stored_ms >= due


async def test_an_entry_says_who_and_where(database):
    bot = Bot(database, access="pairing", allow="test:ada")
    await bot.remind("tea", {**GROUP, "sender_name": "Ada", "message_id": "7"})
    await bot.time_passes()
    ((_, fields),) = await database.redis.xrange(database.key("inbox", "test:group"))
    assert (fields[b"user"], b"room" in fields) == (b"test:ada", True)
    first = (await bot.next_turn()).first
    assert (first.text, first.message_id) == ("Reminder for Ada: tea", "7")


async def test_many_workers_fire_each_once(bot, monkeypatch):
    monkeypatch.setattr(firing, "BATCH", 4)
    turn = await bot.turn()
    for number in range(20):
        repeat = "1 hour" if number % 2 else ""
        await bot.use(turn, "set_reminder", text=f"{number:02}", when="in 1 hour", repeat=repeat)
    await bot.answer(turn.lease)
    await make_due(bot.database)
    await asyncio.gather(*(sweep(bot.database, bot.settings) for _ in range(8)))
    assert sorted(await bot.stream("inbox")) == [f"Reminder: {n:02}" for n in range(20)]
    assert len(await bot.due_times()) == 10


async def test_a_slow_worker_cannot_fire_what_was_fired_or_cancelled(bot, database, monkeypatch):
    await bot.remind("repeating", repeat="1 hour")
    await bot.remind("cancelled")
    await make_due(database)
    call = database.call

    async def overtaken(script, args):
        if script is firing.FIRE:
            monkeypatch.undo()
            await bot.ask("cancel_reminder", id=2)
            await sweep(database, bot.settings)
            assert await bot.stream("inbox") == ["Reminder: repeating"]
            await drop_work(database, "test:1")
        return await call(script, args)

    monkeypatch.setattr(database, "call", overtaken)
    await sweep(database, bot.settings)
    assert await bot.stream("inbox") == []


async def test_after_downtime_missed_repeats_become_one_that_says_it_is_late(bot):
    await bot.ask("set_time_zone", zone="Asia/Tokyo")
    await bot.remind(repeat="0 * * * *")
    await make_due(bot.database, 3 * DAY_MS)
    (missed,) = await bot.due_times()
    before = time.time() * 1000
    await sweep(bot.database, bot.settings)
    assert await bot.stream("inbox") == [
        f"Reminder: tea\n\nThis is late. It was due on {time_in_words(missed, 'Asia/Tokyo')}."
    ]
    (following,) = await bot.due_times()
    assert before < following <= time.time() * 1000 + HOUR_MS


async def test_a_repeat_waits_until_the_last_one_has_been_sent(bot, database):
    await bot.remind(repeat="5 minutes")
    await bot.time_passes()
    await bot.time_passes()
    assert await bot.stream("inbox") == ["Reminder: tea"]
    await bot.answer((await bot.next_turn()).lease)
    await bot.time_passes()
    assert await bot.stream("inbox") == []
    await drop_work(database, "test:1")
    await bot.time_passes()
    assert await bot.stream("inbox") == ["Reminder: tea"]


async def test_a_reminder_takes_its_place_behind_waiting_messages(bot):
    await bot.remind()
    await bot.turn()
    await bot.time_passes()
    assert await bot.stream("inbox") == ["please", "Reminder: tea"]


@pytest.mark.parametrize("loss", ["blocked", "unpaired", "group revoked", "bot closed", "demoted"])
async def test_nothing_fires_after_access_is_lost(database, loss):
    bot = Bot(database, access="pairing" if loss == "unpaired" else "open")
    if loss in ("blocked", "unpaired", "demoted"):
        await bot.access.admit_user("test:ada", "owner")
    await bot.remind("tea", GROUP, repeat="1 hour", run=loss == "demoted")
    match loss:
        case "blocked":
            await database.redis.sadd(database.key("blocked"), "test:ada")
        case "unpaired":
            await bot.access.revoke("users", "test:ada")
        case "group revoked":
            await bot.access.revoke("groups", "test:group")
        case "bot closed":
            await bot.access.publish_policy(Settings(access="pairing"))
        case "demoted":
            await bot.access.admit_user("test:ada", "member")
    await bot.time_passes()
    assert await bot.stream("inbox", "test:group") == []
    assert await bot.reminder_keys() == []


async def test_a_schedule_ends_in_a_chat_that_takes_no_replies(bot):
    await bot.remind("tea", repeat="1 hour")
    for _ in range(11):
        await bot.time_passes()
        for turn in await bot.claim():
            await bot.answer(turn, totals={"turns": 1})
        while replies := await bot.claim(bot.outbox):
            await bot.outbox.record(*replies, failure="bot was blocked by the user")
    assert await bot.reminder_keys() == []
