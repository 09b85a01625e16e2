"""Is it working?"""

import json

from playwright.async_api import expect

from chatlane import operations
from chatlane.operations import alarm
from chatlane.settings import Settings
from tests.fakes.telegram.faults import Fault
from tests.waiting import eventually

WORKING, NOBODY = "The bot is working", "Nobody is being answered"
CONFLICT = "Conflict: terminated by other getUpdates request"


async def shows(page, *fragments):
    for fragment in fragments:
        await expect(page.locator("#status")).to_contain_text(fragment)


async def status_of(database):
    return await operations.read_status(
        database, Settings(), await operations.read_overview(database)
    )


async def test_a_second_poller_is_named_with_its_cure(page, gateway, telegram, monkeypatch):
    monkeypatch.setattr("chatlane.health.TROUBLE_LASTS_S", 1)
    conflict = telegram.fail("getUpdates", Fault.refuse(409, CONFLICT), times=999)
    await gateway.start()
    await shows(page, NOBODY, "Receiving from telegram is failing", "409", "Another program polls")
    conflict.lift()
    await shows(page, WORKING)


async def test_a_reached_cap_is_named_and_its_messages_are_not_answered(page, gateway, telegram):
    await gateway.start(daily_tokens=1)
    bob = telegram.user("Bob")
    bob.says("first")
    bob.says("second")
    await shows(page, NOBODY, "CHATLANE_DAILY_TOKENS", "1 message answered", "1 declined")


async def test_failing_calls_and_failing_sends_show_until_one_works(page, ada, model, telegram):
    model.will_fail(400, "Unsupported parameter", times=3)
    for _ in range(3):
        ada.says("hello")
    await shows(
        page, NOBODY, "The last 3 messages failed", "(400)", "0 messages answered, 3 failed"
    )

    revoked = telegram.fail("sendMessage", Fault.refuse(401, "Unauthorized"), times=999)
    ada.says("hello")
    await shows(page, "1 message answered", "to send to telegram failed", "Unauthorized")
    revoked.lift()
    await shows(page, WORKING)


async def test_replies_that_are_all_refused_are_a_problem_and_one_is_a_warning(scene):
    await scene.live()
    for chat, level in enumerate(("warning", "warning", "problem")):
        await scene.write(chat)
        await scene.answer((await scene.claim())[0])
        await scene.outbox.record((await scene.claim(scene.outbox))[0], failure="Forbidden")
        status = await status_of(scene.database)
        assert [stage.level for stage in status.stages] == ["ok", "ok", level]
    assert (status.headline, "Forbidden" in status.findings[0].advice) == (NOBODY, True)


async def test_owners_hear_once_that_it_stopped_and_once_that_it_works(
    gateway, telegram, monkeypatch
):
    monkeypatch.setattr(alarm, "LOOK_EVERY_S", 0.02)
    monkeypatch.setattr(alarm, "SETTLED_MS", 300)
    ada = telegram.user("Ada")
    await gateway.make_owner(ada)
    await gateway.start("ingest", "sender", "sender")
    await ada.sees("No worker is running")
    await gateway.start("worker")
    await ada.sees("working again")

    async def is_over():
        return not await gateway.keys("alarm")

    await eventually(is_over)
    await gateway.settled()
    assert [text[:20] for text in ada.chat.texts] == [NOBODY[:20], WORKING + " a"]


async def test_a_restart_wakes_no_owner(gateway, scene, telegram):
    await gateway.make_owner(telegram.user("Ada"))
    await scene.live(workers=0)
    for _ in range(2):
        await alarm.check_alarm(scene.database, Settings())
    await scene.live()
    await alarm.check_alarm(scene.database, Settings())
    assert await gateway.keys("outbox:*") + await gateway.keys("alarm") == []


async def test_the_command_begins_with_it(deployment, stage):
    await stage.live(workers=0)
    assert (await deployment.run("queues"))[1].startswith(NOBODY)
    status = json.loads((await deployment.run("queues", "--json"))[1])["status"]
    assert [stage["level"] for stage in status["stages"]] == ["ok", "problem", "ok"]
