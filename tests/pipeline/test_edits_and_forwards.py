import pytest

from chatlane.pipeline import accept

BOB = {"type": "hidden_user", "sender_user_name": "Bob"}


async def test_a_message_that_is_edited_while_it_waits_is_read_as_edited(gateway, telegram):
    await gateway.start("ingest")
    ada = telegram.user()
    ada.says("Hello")
    order = ada.says("A table for 2")
    ada.says("Thanks")
    ada.edits(order, "A table for 21")
    telegram.redeliver(ada.edits(order, "A table for 12"))
    await telegram.all_confirmed()
    await gateway.start("worker", "sender")
    await ada.replies(3)
    await gateway.settled()
    assert ada.chat.texts == [f"You said: {text}" for text in ("Hello", "A table for 12", "Thanks")]


async def test_an_edit_during_the_answer_starts_it_again(gateway, ada, model):
    first_try = model.will_hang("A table for two")
    order = ada.says("A table for 2")
    await first_try.started
    ada.edits(order, "A table for 12")
    await first_try.closed
    assert await ada.replies(1) == ["You said: A table for 12"]
    assert model.requests[-1].messages == [("user", "A table for 12")]


async def test_a_recent_edit_of_an_answered_message_is_answered(gateway, ada, model, monkeypatch):
    order = ada.says("A table for 2")
    await ada.replies(1)
    ada.edits(order, "A table for 12")
    await ada.replies(2)
    assert (
        model.requests[-1]
        .messages[-1][1]
        .endswith("edited an earlier message. It now reads:]\nA table for 12")
    )

    monkeypatch.setattr(accept, "EDIT_WINDOW_MS", 0)
    ada.edits(order, "A table for 13")
    ada.says("Thanks")
    assert (await ada.replies(3))[2] == "You said: Thanks"


async def test_an_edit_runs_no_command_but_may_add_the_mention(telegram, ada, model):
    member = ada.inside(telegram.group(bot_is_admin=True))
    member.edits(member.says("help"), "/help@lane_bot")
    member.edits(member.says("Why?"), "@lane_bot Why?")
    (answer,) = await member.replies(1)
    assert answer.endswith("Ada: Why?")


@pytest.mark.parametrize("is_running", [False, True])
async def test_a_comment_and_its_forward_are_one_turn(
    gateway, telegram, model, monkeypatch, is_running
):
    monkeypatch.setattr(accept, "BUNDLE_WAIT_MS", 50)
    await gateway.start("ingest", "sender")
    ada = telegram.user()
    ada.says("Is this true?", date=100)
    await telegram.all_confirmed()
    if is_running:
        alone = model.will_hang()
        await gateway.start("worker")
        await alone.started
    ada.says("Cats fly", forward_origin=BOB, date=100)
    await telegram.all_confirmed()
    await gateway.start("worker")
    await ada.replies(1)
    await gateway.settled()
    assert ada.chat.texts == ["You said: Is this true?\n[Forwarded from Bob]\nCats fly"]


async def test_a_quoted_file_that_cannot_be_read_does_not_spoil_the_question(ada):
    archive = ada.sends_document("a.bin", bytes(range(256)))
    await ada.sees("could not read")
    ada.says("What format is that?", reply_to=archive)
    await ada.sees("What format is that?")
