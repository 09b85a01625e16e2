"""Each limit has one notice, and hurts nobody else."""

import time

import aiohttp

from chatlane.platforms.telegram.webhook import MAX_BODY_BYTES, SECRET_HEADER
from chatlane.settings import MEGABYTE
from tests.redis_server import free_port


def notices(person):
    return [text for text in person.chat.texts if not text.startswith("You said")]


async def test_a_flood_is_cut_at_the_rate_limit(gateway, telegram, ada):
    now = int(time.time())
    for number in range(1000):
        ada.says(f"flood {number}", date=now)
    await gateway.start()
    await ada.sees("You said: flood 119", timeout=90)
    await telegram.all_confirmed()
    await gateway.settled()
    [notice] = notices(ada)
    assert "120 messages a minute" in notice
    assert len(ada.chat.texts) == 121


async def test_a_thousand_queued_messages_delay_no_other_chat(gateway, telegram, model, ada):
    crowd = [telegram.user() for _ in range(50)]
    for number in range(1000):
        ada.says(f"flood {number}")
    for person in crowd:
        person.says("hi")
    await gateway.start("ingest", user_rate_limit=0)
    await telegram.all_confirmed()

    # With one turn at a time, only the order of the queue can be fair.
    await gateway.start("worker", "sender", worker_concurrency=1)
    for person in crowd:
        assert await person.replies(1) == ["You said: hi"]
    assert [asked.question for asked in model.requests[:51]] == ["flood 0", *["hi"] * 50]
    ada.says("/stop all")
    await ada.sees("the queue is empty")
    await gateway.settled()


async def test_a_full_queue_says_so_once_and_keeps_what_it_has(gateway, telegram, ada):
    for number in range(8):
        ada.says(str(number))
    await gateway.start("ingest", "sender", queue_limit=3)
    await telegram.all_confirmed()
    await gateway.start("worker")
    await gateway.settled()
    notice, *answers = ada.chat.texts
    assert "3 messages are already waiting" in notice
    assert answers == ["You said: 0", "You said: 1", "You said: 2"]


async def test_a_file_over_the_limit_gets_one_notice(gateway, telegram, ada):
    ada.sends_document("big.png", b"\x89PNG", "image/png", size=21 * MEGABYTE)
    ada.says("hi")
    await gateway.start()
    notice, greeting = await ada.replies(2)
    assert "20 MB" in notice
    assert greeting == "You said: hi"
    assert not telegram.calls_to("getFile")


async def test_a_model_that_never_ends_is_cut_off(gateway, model, ada, bob):
    endless = model.will_never_end(when="story")
    await gateway.start()
    ada.says("A story, please.")
    bob.says("hi")
    assert await bob.replies(1) == ["You said: hi"]
    await ada.sees("cut off")
    await endless.closed
    await gateway.settled()
    assert 99_000 < len(ada.chat.messages[-1].data) < 100_500
    assert sum("cut off" in text for text in ada.chat.texts) == 1


async def test_an_oversized_webhook_body_is_refused(gateway, telegram, ada):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    gateway.env |= {"TELEGRAM_WEBHOOK_URL": url, "TELEGRAM_WEBHOOK_PORT": str(port)}
    await gateway.start()
    [registration] = await telegram.called("setWebhook")
    headers = {SECRET_HEADER: registration.params["secret_token"]}
    async with aiohttp.request("POST", url, data="x" * (MAX_BODY_BYTES + 1), headers=headers) as r:
        assert r.status == 413
    ada.says("hi")
    assert await ada.replies(1) == ["You said: hi"]
