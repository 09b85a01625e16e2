from tests.assistant.test_personal_keys import keys_that_hold
from tests.fakes.telegram.people import JPEG
from tests.waiting import talk


async def test_the_model_sees_the_picture_that_the_talk_is_about(ada, telegram, model, gateway):
    model.respond = lambda asked: "Fine."
    group = telegram.group(bot_is_admin=True)
    alice, bob = (telegram.user(name).inside(group) for name in ("Alice", "Bob"))
    alice.sends_photo(JPEG + b"Before")
    await talk(ada.inside(group), "/listen on")
    alice.inside(group, topic=2).sends_photo(JPEG + b"Elsewhere")
    alice.sends_photo(JPEG + b"Zebra")
    bob.says("what a strange animal")
    await telegram.all_confirmed()
    assert await gateway.keys("media:*") == []

    await talk(bob, "@lane_bot what is it?", "@lane_bot are you sure?")
    assert [[data for _, data in asked.images] for asked in model.requests] == [
        [JPEG + b"Zebra"]
    ] * 2
    assert "a picture that Alice posted" in model.requests[0].question

    await talk(alice, "/forget confirm")
    assert await keys_that_hold(gateway, "Zebra") | await keys_that_hold(gateway, "Alice") == set()
