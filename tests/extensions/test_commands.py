"""An extension's command waits in the inbox, among questions, edits and forwards."""

import pytest

from chatlane.pipeline import accept

PAY = """
    @command
    def pay(text):
        return f"Paid {text}"
"""


@pytest.mark.parametrize("mode", ["collect", "interrupt"])
async def test_a_command_is_never_collected_with_questions(gateway, telegram, ada, bot_with, mode):
    await gateway.start("ingest", "sender", bot=bot_with(PAY, conversation={"whileBusy": mode}))
    for text in ("one", "/pay 5", "two", "three"):
        ada.says(text)
    await telegram.all_confirmed()
    await gateway.start("worker")
    await gateway.settled()
    assert ada.chat.texts == ["You said: one", "Paid 5", "You said: two\nthree"]


async def test_an_edit_does_not_run_a_command(gateway, telegram, ada, bot_with):
    await gateway.start(bot=bot_with(PAY))
    paid = ada.says("/pay 5")
    await ada.replies(1)
    ada.edits(paid, "/pay 50")
    ada.edits(paid, "/ask /pay 500")
    await telegram.all_confirmed()
    await gateway.settled()
    assert ada.chat.texts == ["Paid 5"]


@pytest.mark.parametrize("in_one_batch", [False, True])
async def test_a_forward_right_after_a_command_is_answered_too(
    gateway, telegram, ada, bot_with, monkeypatch, in_one_batch
):
    monkeypatch.setattr(accept, "BUNDLE_WAIT_MS", 50)
    await gateway.start("ingest", "sender", bot=bot_with(PAY))
    ada.says("/pay 5", date=100)
    if not in_one_batch:
        await telegram.all_confirmed()
    ada.says("Cats fly", forward_origin={"type": "hidden_user", "sender_user_name": "Bo"}, date=100)
    await telegram.all_confirmed()
    await gateway.start("worker")
    await gateway.settled()
    assert ada.chat.texts == ["Paid 5", "You said: [Forwarded from Bo]\nCats fly"]


async def test_a_function_under_another_decorator_is_found(gateway, ada, bot_with):
    code = """
        import functools

        @command
        @functools.cache
        def shout(text: str):
            return text.upper()
    """
    await gateway.start(bot=bot_with(code))
    ada.says("/shout tea")
    assert await ada.replies(1) == ["TEA"]


async def test_retry_does_not_run_a_command_again(gateway, ada, bot_with):
    await gateway.start(bot=bot_with(PAY))
    ada.says("/pay 5")
    await ada.replies(1)
    ada.says("/retry")
    assert "will not repeat it" in (await ada.replies(2))[1]
