"""Why did this chat get no reply?"""

import pytest

from chatlane import operations
from tests.fakes.telegram.faults import Fault
from tests.operations.support import why
from tests.waiting import eventually


async def explained(gateway, person, fragment):
    async def findings():
        text = await why(gateway.database, person.id)
        return fragment in text and text

    return await eventually(findings)


async def test_an_answered_message_has_its_whole_story(gateway, ada):
    ada.says("my secret plan")
    await explained(gateway, ada, "was answered")
    chat = await operations.read_chat(gateway.database, f"telegram:{ada.id}")
    (exchange,) = chat.exchanges
    assert [step.event for step in exchange.steps] == [
        "received",
        "planned",
        "answered",
        "delivered",
    ]
    assert [step.at for step in exchange.steps] == sorted(step.at for step in exchange.steps)
    assert "secret" not in repr(chat)
    said = await operations.read_texts(gateway.database, chat.channel)
    assert [one.text for one in said] == ["my secret plan", "You said: my secret plan"]


async def test_a_stranger_is_found_among_recent_chats(gateway, telegram):
    await gateway.start(access="pairing")
    bob = telegram.user("Bob")
    bob.says("hello?")
    await bob.sees("private")
    assert "chatlane pair" in await explained(gateway, bob, "not paired")
    (recent,) = await operations.recent_chats(gateway.database, 10, str(bob.id))
    assert (recent.channel, recent.outcome.event) == (f"telegram:{bob.id}", "refused")
    assert await operations.recent_chats(gateway.database, 10, "somebody else") == []

    await gateway.access.admit_user(f"telegram:{bob.id}", "member")
    assert "has to send it again" in await why(gateway.database, bob.id)


async def test_a_blocked_user(gateway, ada, telegram):
    bob = telegram.user("Bob")
    await gateway.access.set_blocked(f"telegram:{bob.id}", blocked=True)
    bob.says("hello?")
    assert "gets no notice" in await explained(gateway, bob, ": blocked")


async def test_a_user_over_the_rate_limit(gateway, telegram):
    await gateway.start(user_rate_limit=1)
    bob = telegram.user("Bob")
    for _ in range(3):
        bob.says("quick")
    assert "CHATLANE_USER_RATE_LIMIT" in await explained(gateway, bob, "over the rate limit")


async def test_no_worker_and_then_no_sender(gateway, telegram):
    await gateway.start("ingest")
    bob = telegram.user("Bob")
    bob.says("hello?")
    assert "waiting for a free worker" in await explained(gateway, bob, "No worker is running")
    await gateway.start("worker")
    assert "A reply from" in await explained(gateway, bob, "No sender is running for telegram")


async def test_a_model_outage_is_given_with_its_reason(gateway, ada, model):
    model.will_fail(429, "You exceeded your quota", retry_after=600, times=2)
    ada.says("hello?")
    findings = await explained(gateway, ada, "waiting for the model")
    assert "is over a limit (429)" in findings
    assert "It waits for" in findings


async def test_a_reply_that_the_platform_puts_off(gateway, ada, telegram):
    telegram.fail("sendMessage", Fault.flood(600))
    ada.says("hello?")
    assert "A reply from" in await explained(gateway, ada, "is put off")


async def test_a_dead_message_is_given_with_its_reason(gateway, ada, model):
    model.will_fail(400, "Content is not allowed")
    ada.says("hello?")
    await ada.sees("could not answer")
    await gateway.settled()
    findings = await why(gateway.database, ada.id)
    assert "message failed" in findings
    assert "rejected the request (400)" in findings


async def test_a_chat_that_never_wrote_while_ingest_is_down(scene):
    await scene.live(ingest=False)
    findings = await why(scene.database, 1)
    assert "No message from this chat" in findings
    assert "No ingest is running for telegram" in findings


async def test_an_operator_stops_a_turn_and_a_second_press_spares_the_next(gateway, ada, model):
    essay, _ = model.will_hang(), model.will_say("Lisbon.")
    ada.says("Write an essay.")
    await essay.started
    ada.says("Capital of Portugal?")
    chat = await operations.read_chat(gateway.database, f"telegram:{ada.id}")
    assert await operations.stop_turn(gateway.database, chat.channel, chat.turn)
    assert not await operations.stop_turn(gateway.database, chat.channel, chat.turn)
    assert await ada.replies(2) == ["The operator stopped this answer.", "Lisbon."]


@pytest.mark.parametrize("typed", ["", "42", "telegram:", "telegram:\udcff"])
async def test_a_mistyped_id_is_explained(scene, typed):
    with pytest.raises(operations.OperationError, match="telegram:42"):
        await operations.read_chat(scene.database, typed)


async def test_a_spent_token_budget_is_not_passed_off_as_an_answer(gateway, telegram):
    await gateway.start(user_daily_tokens=1)
    bob = telegram.user("Bob")
    bob.says("first")
    bob.says("second")
    await bob.replies(2)
    await gateway.settled()
    assert "declined" in await why(gateway.database, bob.id)


async def test_a_providers_refusal_is_given_as_the_cause(gateway, ada, model):
    model.will_say(finish="content_filter")
    ada.says("hello?")
    await explained(gateway, ada, "the model or its provider refused to answer")
