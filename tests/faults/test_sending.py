import asyncio

import pytest

from chatlane.adapter import Rate
from chatlane.platforms.parts import REPEAT_MARK
from chatlane.platforms.telegram import api
from chatlane.platforms.telegram.adapter import TelegramAdapter
from chatlane.sender.replies import GIVE_UP_AFTER_CRASHES
from tests.fakes.telegram import Fault
from tests.waiting import eventually

CHUNKS = [f"{number} {'word ' * 600}end" for number in (1, 2, 3)]


def marked(text):
    return f"{text}\n\n{REPEAT_MARK}"


async def is_put_off(gateway, person):
    lane = gateway.database.key("lane", "outbox", f"telegram:{person.id}")
    return await gateway.database.redis.hget(lane, "why")


async def test_awkward_text_arrives_whole_and_once(gateway, telegram, model, ada):
    model.will_say("A lone _ here, List<String>, [app](http://localhost:3000)\n```py\nx = 1")
    await gateway.start()
    ada.says("hi")
    [text] = await ada.replies(1)
    for piece in ("A lone _ here", "List<String>", "http://localhost:3000", "x = 1"):
        assert piece in text
    assert len(telegram.calls_to("sendMessage")) == 1


@pytest.mark.parametrize(
    ("fault", "second"),
    [
        (Fault.refuse(503), [CHUNKS[1]]),
        (Fault.html(), [CHUNKS[1]]),
        (Fault("html", accepted=True, status=504), [CHUNKS[1], marked(CHUNKS[1])]),
        (Fault.flood(1), [CHUNKS[1]]),
        (Fault.refuse(401, "Unauthorized"), [CHUNKS[1]]),
        (Fault.disconnect(), [marked(CHUNKS[1])]),
        (Fault.disconnect(accepted=True), [CHUNKS[1], marked(CHUNKS[1])]),
    ],
    ids=["503", "proxy", "late 504", "429", "401", "cut", "accepted and cut"],
)
async def test_sending_resumes_at_the_chunk_that_failed(
    gateway, telegram, model, ada, fault, second
):
    model.will_say("\n\n".join(CHUNKS))
    telegram.fail("sendMessage", fault, after=1)
    await gateway.start()
    ada.says("one")
    ada.says("two")
    await ada.sees("You said: two")
    assert ada.chat.texts == [CHUNKS[0], *second, CHUNKS[2], "You said: two"]


async def test_a_refused_connection_is_retried_unmarked(gateway, telegram, model, ada):
    answer = model.will_hang()
    await gateway.start()
    ada.says("hi")
    await answer.started
    await eventually(lambda: gateway.keys("live:outbox:*"))
    async with telegram.unreachable():
        answer.release("Hello.")
        await eventually(lambda: is_put_off(gateway, ada))
    await gateway.settled()
    assert ada.chat.texts == ["Hello."]


async def test_a_send_that_is_never_answered_is_repeated_once(gateway, telegram, ada, monkeypatch):
    monkeypatch.setattr(api, "CALL_TIMEOUT_S", 1.5)
    telegram.fail("sendMessage", Fault.hang(accepted=True), times=2)
    await gateway.start()
    ada.says("one")
    ada.says("two")
    assert await ada.replies(3) == ["You said: one", marked("You said: one"), "You said: two"]
    [dead] = await gateway.dead()
    assert "may not have arrived" in dead["reason"]


async def test_the_repeat_is_not_spent_while_every_call_is_cut(gateway, telegram, model, ada):
    answer = model.will_hang()
    await gateway.start()
    ada.says("hi")
    await answer.started
    await eventually(lambda: gateway.keys("live:outbox:*"))
    outage, probes = (
        telegram.fail("*", Fault.disconnect(), times=None),
        len(telegram.calls_to("getMe")),
    )
    answer.release("Hello.")
    await telegram.called("getMe", probes + 1)
    outage.lift()
    assert await ada.replies(1) == [marked("Hello.")]
    assert await gateway.dead() == []


async def test_a_long_429_pauses_one_chat_across_a_restart(gateway, telegram, ada, bob):
    telegram.fail("sendMessage", Fault.flood(5000), chat=ada.chat)
    await gateway.start()
    ada.says("one")
    await eventually(lambda: is_put_off(gateway, ada))
    await gateway.stop()

    await gateway.start()
    ada.says("two")
    bob.says("hi")
    assert await bob.replies(1) == ["You said: hi"]
    redis, ready = gateway.database.redis, gateway.database.key("ready", "outbox:telegram")
    now, _ = await redis.time()
    assert await redis.zscore(ready, f"telegram:{ada.id}") / 1000 - now > 4900
    assert ada.chat.texts == []

    await redis.zincrby(ready, -5000_000, f"telegram:{ada.id}")
    assert await ada.replies(2) == ["You said: one", "You said: two"]


async def test_a_slow_preview_does_not_follow_the_reply(gateway, telegram, model, ada):
    answer = model.will_hang("Hel")
    telegram.fail("sendMessageDraft", Fault.slow(1))
    await gateway.start()
    ada.says("hi")
    await telegram.called("sendMessageDraft")
    answer.release("lo.")
    await ada.replies(1)
    await gateway.settled()
    assert ada.chat.texts == ["Hello."]
    assert (ada.chat.drafts[0].text, ada.chat.seen[-1].kind) == ("Hel", "message")


async def test_with_pacing_on_every_waiting_chat_sees_typing(gateway, telegram, model):
    gateway.env["TELEGRAM_RATE_LIMIT"] = "30"
    model.will_hang(times=20)
    crowd = [telegram.user() for _ in range(20)]
    for person in crowd:
        person.says("hi")
    await gateway.start()
    await asyncio.gather(*(p.chat.until(lambda p=p: p.chat.typing, timeout=15) for p in crowd))


async def test_pacing_never_drops_the_frame_that_ends_typing(gateway, model, ada, monkeypatch):
    frames = []

    async def record(self, channel, activity):
        frames.append(activity)

    monkeypatch.setattr(TelegramAdapter, "indicate_working", record)
    monkeypatch.setattr(TelegramAdapter, "rates", lambda *_, activity: [Rate("hourly", 3600)])
    model.will_fail(429, wait=1.5, retry_after=2, times=99)
    await gateway.start()
    ada.says("hi")
    await eventually(lambda: any(frame.ended for frame in frames))
    assert sum(not frame.ended for frame in frames) <= 1


@pytest.mark.parametrize("announce", [True, False])
async def test_a_pending_reply_follows_a_group_to_its_new_id(
    gateway, telegram, model, ada, bob, announce
):
    team = telegram.group(supergroup=False, bot_is_admin=True)
    await gateway.make_owner(ada)
    answer = model.will_hang()
    await gateway.start(access="pairing")
    ada.inside(team).adds_bot()
    bob.inside(team).says("@lane_bot My cat is Tofu.")
    await answer.started
    telegram.migrate(team, announce=announce)
    answer.release("Noted.")
    await team.sees("Noted.")

    bob.inside(team).says("@lane_bot Her name?")
    await team.sees("Her name?")
    assert "Tofu" in model.requests[-1].text


async def test_a_reply_to_somebody_who_blocked_the_bot_lands_in_dead(gateway, ada, bob):
    ada.says("hi")
    ada.removes_bot()
    bob.says("hi")
    await gateway.start()
    [dead] = await eventually(gateway.dead)
    assert "blocked by the user" in dead["reason"]
    assert "You said: hi" in dead["json"]
    assert await bob.replies(1) == ["You said: hi"]


async def test_a_reply_that_trips_a_bug_lands_in_dead(gateway, ada, logs, monkeypatch):
    split = TelegramAdapter.split
    monkeypatch.setattr("chatlane.lanes.consumer.FAULT_PAUSE_S", 0.01)
    monkeypatch.setattr(
        TelegramAdapter, "split", lambda self, r: 1 / 0 if "poison" in r.text else split(self, r)
    )
    await gateway.start()
    ada.says("poison")
    ada.says("hi")
    assert await ada.replies(1) == ["You said: hi"]
    [dead] = await gateway.dead()
    assert "ZeroDivisionError" in dead["reason"]


async def test_a_reply_that_keeps_killing_senders_lands_in_dead(gateway, ada):
    await gateway.start("ingest", "worker")
    ada.says("poison")
    ada.says("hi")
    await eventually(lambda: gateway.keys("outbox:*"))
    lane = gateway.database.key("lane", "outbox", f"telegram:{ada.id}")
    await gateway.database.redis.hset(lane, "crashes", GIVE_UP_AFTER_CRASHES)
    await gateway.start("sender")
    assert await ada.replies(1) == ["You said: hi"]
    [dead] = await gateway.dead()
    assert "crashed" in dead["reason"]
