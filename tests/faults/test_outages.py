"""The model's provider fails, or no worker is there to ask it."""

import pytest

from chatlane.operations import alarm
from chatlane.pipeline.unattended import NOTICE, tell_unattended
from chatlane.worker import runner
from chatlane.worker.runner import OUTAGE_NOTICE
from tests.fakes.models import Reply
from tests.waiting import eventually


@pytest.fixture(autouse=True)
def tell_soon(monkeypatch):
    monkeypatch.setattr(runner, "TELL_OF_OUTAGE_AFTER_S", 1.0)


async def test_a_long_outage_is_told_once_and_loses_no_question(gateway, model, ada, bob):
    await model.go_down()
    await gateway.start()
    for text in ("one", "two"):
        ada.says(text)
        bob.says(text)
    await ada.sees(OUTAGE_NOTICE)
    await bob.sees(OUTAGE_NOTICE)
    [outage] = await gateway.keys("outage:*")
    await gateway.database.redis.hincrby(gateway.database.key(outage), "since", -30 * 60_000)
    await gateway.delivered()
    await gateway.stop()

    await gateway.start()
    ada.says("three")
    await model.come_up()
    answers = [OUTAGE_NOTICE, "You said: one", "You said: two"]
    assert await ada.replies(4) == [*answers, "You said: three"]
    assert await bob.replies(3) == answers


async def test_a_crowd_neither_hammers_a_failing_model_nor_stampedes_back(gateway, telegram, model):
    model.will_fail(429, times=float("inf"))
    crowd = [telegram.user() for _ in range(60)]
    for person in crowd:
        person.says("hi")
    await gateway.start("ingest", "worker", "worker", "sender")
    for person in crowd:
        await person.sees(OUTAGE_NOTICE)
    model.forget_script()
    for person in crowd:
        assert await person.replies(2, timeout=60) == [OUTAGE_NOTICE, "You said: hi"]

    # Each may have asked before the first refusal. After that, one at a time tests the model.
    assert sum(asked.status == 429 for asked in model.requests) <= len(crowd) + 10
    answered = [asked.started_at for asked in model.requests if asked.status == 200]
    assert answered[-1] - answered[0] > len(crowd) / runner.RESUMED_PER_SECOND / 2


async def test_a_question_does_not_wait_for_ever(gateway, model, ada):
    await model.go_down()
    await gateway.start(outage_seconds=2)
    ada.says("hi")
    await ada.sees("I could not answer that message")
    assert len(await gateway.dead()) == 1


async def test_a_500_that_one_message_causes_is_that_messages_fault(gateway, model, ada, bob):
    model.respond = lambda asked: Reply(status=500) if "poison" in asked.question else "Fine."
    await gateway.start()
    ada.says("poison")
    await ada.sees("I could not answer that message")
    ada.says("hi")
    bob.says("hi")
    await ada.sees("Fine.")
    assert await bob.replies(1) == ["Fine."]


async def test_while_no_worker_runs_each_waiting_chat_is_told_once(gateway, telegram, monkeypatch):
    monkeypatch.setattr(alarm, "LOOK_EVERY_S", 0.05)
    monkeypatch.setattr(alarm, "SETTLED_MS", 100)
    await gateway.start("ingest", "sender")
    ada = telegram.user("Ada")
    ada.says("Anybody there?")
    await ada.sees(NOTICE.text)

    await tell_unattended(gateway.database, 0)
    await gateway.start("worker")

    assert await ada.replies(2) == [NOTICE.text, "You said: Anybody there?"]


async def test_a_chat_that_waits_for_a_busy_worker_is_not_told_that(gateway, telegram, model):
    await gateway.start(model_concurrency=1)
    essay, ada = model.will_hang("Once"), telegram.user("Ada")
    telegram.user("Bob").says("Write an essay")
    await essay.started
    ada.says("hi")
    await eventually(lambda: gateway.keys(f"inbox:telegram:{ada.id}"))

    await tell_unattended(gateway.database, 0)
    essay.release()

    assert await ada.replies(1) == ["You said: hi"]
