"""A user or the model asks for a person."""

from chatlane.features.handover import handover_of
from tests.handover.conftest import channel_of
from tests.waiting import talk


async def test_a_bot_that_has_not_turned_it_on_offers_nothing(ada, model):
    assert "/human" not in await talk(ada, "/help")
    assert await talk(ada, "/human") == "You said: /human"
    assert "ask_for_person" not in str(model.requests[-1].tools)


async def test_a_user_asks_and_the_owner_is_told_once(boss, telegram, operator, gateway, model):
    bob = telegram.user("Bob")
    assert "I have asked for a person" in await talk(bob, "/human my bike broke", "/human")
    await boss.sees(f"chatlane queues take telegram:{bob.id}")
    await operator.sees(bob, "my bike broke")
    await operator.says(bob, "Sorry to hear that.")
    await bob.sees("Sorry to hear")
    assert "A person has this chat" in await talk(bob, "/human cancel")
    await operator.stays_away(bob)
    await gateway.settled()
    assert (len(boss.chat.texts), len(bob.chat.texts), model.requests) == (1, 4, [])


async def test_the_model_asks_and_nobody_comes(boss, telegram, operator, gateway, model):
    bob = telegram.user("Bob")
    model.will_call("ask_for_person")
    model.will_say("Somebody will be with you.")
    assert await talk(bob, "I want to speak to a human") == "Somebody will be with you."
    await boss.sees("is waiting for a person")
    bob.says("it is about a refund")
    await operator.sees(bob, "a refund")

    model.will_call("ask_for_person")
    model.will_say("Refunds take 5 days.")
    await operator.stays_away(bob)
    await bob.replies(3)
    assert "nobody was free" in bob.chat.texts[1]
    assert bob.chat.texts[2] == "Refunds take 5 days."
    assert await handover_of(gateway.database, channel_of(bob)) is None


async def test_a_user_can_stop_waiting(boss, telegram, operator, model):
    bob = telegram.user("Bob")
    await talk(bob, "/human when do you open?")
    await operator.sees(bob, "you open")
    model.will_say("At nine.")
    bob.says("/human cancel")
    await bob.sees("At nine.")


async def test_a_guest_cannot_silence_the_bot_for_a_group(boss, telegram, gateway, model):
    bob = telegram.user("Bob").inside(telegram.group(bot_is_admin=True))
    assert "in a private chat" in await talk(bob, "/human@lane_bot")
    model.will_call("ask_for_person")
    await talk(bob, "@lane_bot get me a human")
    assert await handover_of(gateway.database, channel_of(bob)) is None
