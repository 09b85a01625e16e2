"""Writing as the bot, by `POST /v1/send` and `chatlane send`."""

import aiohttp
import pytest

from chatlane.hosting import RefusedError
from chatlane.messages import InboundMessage
from chatlane.pipeline.accept import InboxWriter
from chatlane.pipeline.erasure import forget
from chatlane.pipeline.registry import REGISTRY
from chatlane.pipeline.say import say
from chatlane.settings import Settings
from tests.assistant.test_personal_keys import keys_that_hold
from tests.waiting import eventually, talk
from tests.web.support import KEY


async def call(web, path, body=None, key=None):
    headers = {"Authorization": f"Bearer {KEY}"} | ({"Idempotency-Key": key} if key else {})
    method = "POST" if body else "GET"
    async with aiohttp.request(method, f"{web.url}/v1/{path}", json=body, headers=headers) as r:
        return r.status, await r.json()


async def test_a_key_sends_once_on_another_platform_and_the_model_knows(web, ada, model):
    await web.start("ingest")
    await talk(ada, "Tell me when it ships")
    news = {"channel": f"telegram:{ada.id}", "text": "Your parcel has **shipped**."}
    answers = [await call(web, "send", news, "order-7") for _ in range(2)]
    assert [(status, body["repeated"]) for status, body in answers] == [(202, False), (202, True)]
    status, body = await call(web, "send", news | {"text": "Something else"}, "order-7")
    assert (status, body["error"]["code"]) == (409, "key_reused")
    await ada.replies(2)
    await talk(ada, "When?")
    assert ada.chat.texts[1:] == ["Your parcel has shipped.", "You said: When?"]
    assert model.requests[-1].messages.count(("assistant", news["text"])) == 1


async def test_an_api_user_fetches_what_was_sent_to_them(bot):
    for _ in range(2):
        await call(bot, "send", {"channel": "web:api:ada%40example.com", "text": "Hello"})

    async def both():
        _, page = await call(bot, "replies?user=ada@example.com")
        return len(page["data"]) == 2 and page

    page = await eventually(both)
    assert [reply["content"] for reply in page["data"]] == ["Hello", "Hello"]
    _, rest = await call(bot, f"replies?user=ada@example.com&after={page['last_id']}")
    assert rest["data"] == []


async def test_a_message_that_cannot_be_sent_is_refused_at_once(web):
    await web.start("ingest", reply_chars=10)
    for channel, text, status, words in (
        ("42", "Hi", 400, "PLATFORM:ID"),
        ("telegram:@ada", "Hi", 400, "Names do not work"),
        ("telegarm:42", "Hi", 400, "no platform telegarm"),
        ("web:api:ada@example.com", "Hi", 400, "percent-encoded"),
        ("telegram:42", " ", 400, "empty"),
        ("telegram:42", "x" * 11, 413, "CHATLANE_REPLY_CHARS"),
    ):
        answer = await call(web, "send", {"channel": channel, "text": text})
        assert (answer[0], words in answer[1]["error"]["message"]) == (status, True), answer
    assert await web.keys("outbox:*") == []


async def test_what_was_sent_to_a_user_is_erased_with_them(gateway):
    await say(gateway.database, Settings(), "telegram:42", "Your Zebra has shipped")
    assert len(await keys_that_hold(gateway, "Zebra")) == 2
    await forget(gateway.database, REGISTRY, "telegram:42")
    assert await keys_that_hold(gateway, "Zebra") == set()


async def test_it_is_erased_where_a_private_chat_has_an_id_of_its_own(gateway):
    database, settings = gateway.database, Settings(access="open")
    for channel, room in (("slack:D1", None), ("slack:C1:5", "slack:C1")):
        message = InboundMessage(
            channel=channel, event_id=channel, sender="slack:U1", text="Hi", room=room
        )
        await InboxWriter(database, settings).accept([(message, "prompt")])
    await say(database, settings, "slack:D1", "Your Zebra has shipped")
    await say(database, settings, "slack:C1:5", "The Okapi is for everybody")
    ((_, fields),) = await database.redis.xrange(database.key("outbox", "slack:D1"))
    await database.redis.xadd(database.key("dead"), fields | {b"channel": "slack:D1"})
    assert len(await keys_that_hold(gateway, "Zebra")) == 3
    await forget(database, REGISTRY, "slack:U1")
    assert await keys_that_hold(gateway, "Zebra") == set()
    assert await gateway.keys("outbox:*") == ["outbox:slack:C1:5"]


async def test_a_chat_that_nobody_drains_does_not_grow_for_ever(gateway, monkeypatch):
    monkeypatch.setattr("chatlane.pipeline.say.MOST_UNSENT_NOTICES", 1)
    await say(gateway.database, Settings(), "telegram:42", "one")
    with pytest.raises(RefusedError, match="Is a sender running"):
        await say(gateway.database, Settings(), "telegram:42", "two")


async def test_the_command_sends_its_input_once(deployment, telegram):
    ada = telegram.user("Ada")
    command = ("send", f"telegram:{ada.id}", "-", "--key", "report")
    assert "Queued" in (await deployment.run(*command, stdin="\ufeffAll is wéll\n"))[1]
    assert "already sent" in (await deployment.run(*command, stdin="\ufeffAll is wéll\n"))[1]
    status, output = await deployment.run("send", "ada", "Hello")
    assert (status, "PLATFORM:ID" in output) == (1, True)
    await deployment.start("sender")
    await ada.sees("All is wéll", timeout=90)
    assert ada.chat.texts == ["All is wéll"]
