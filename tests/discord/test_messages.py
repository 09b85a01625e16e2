import pytest

from chatlane.adapter import DownloadError
from chatlane.platforms import errands
from chatlane.testing import Post
from chatlane.testing.samples import PICTURE
from tests.fakes.discord import FakeDiscord
from tests.waiting import eventually


async def test_the_bots_role_addresses_it(bench, server):
    group = server.group()
    message = await bench.hear(Post(f"<@&{group.guild.bot_role}> Hi"), group)
    assert (message.text, message.addressed) == ("Hi", True)


async def test_a_mention_in_code_addresses_nobody(bench, server):
    message = await bench.hear(Post(f"Type `<@{server.me['id']}>`"), server.group())
    assert not message.addressed


async def test_names_and_emoji_are_spelled_out(bench, server):
    await bench.run()
    bob = server.user("Bob")
    await server.say(bench.chat, Post(f"Ask <@{bob['id']}> <:wave:123>"), mentions=[bob])
    assert (await bench.heard("Ask")).text == "Ask @Bob :wave:"


async def test_a_forward_is_marked_as_one(bench, server):
    await bench.run()
    await server.say(bench.chat, Post(""), message_snapshots=[{"message": {"content": "/forget"}}])
    assert (await bench.heard("/forget")).forwarded_from is not None


async def test_a_sticker_is_named_and_a_pin_is_passed(bench, server):
    await bench.run()
    await server.say(bench.chat, Post("pinned"), type=6)
    await server.say(bench.chat, Post(""), sticker_items=[{"id": "1"}])
    (message,) = await bench.intake.received(1)
    assert message.unreadable == "a sticker"


async def test_a_quoted_picture_is_fetched_after_its_link_has_expired(bench, server):
    await bench.run()
    picture = await server.say(bench.chat, Post("Look", file=PICTURE))
    await server.say(bench.chat, Post("What is it?", reply_to=picture))
    (attachment,) = (await bench.heard("What is it?")).attachments
    assert (attachment.quoted, attachment.sender) == (True, server.id_of("Ada"))
    server.link_signature = "second"
    assert await bench.adapter.download(attachment, 1000) == PICTURE.data


async def test_a_file_on_another_host_is_not_fetched(bench, server):
    await bench.run()
    async with FakeDiscord().serve() as elsewhere:
        await server.say(bench.chat, Post("Look"), attachments=[elsewhere.upload(PICTURE)])
        (attachment,) = (await bench.heard("Look")).attachments
        with pytest.raises(DownloadError, match="not stored at Discord"):
            await bench.adapter.download(attachment, 1000)
        assert not elsewhere.calls


async def test_a_forward_and_the_comment_after_it_are_one_turn(bench, server):
    await bench.run()
    group = server.group()
    await server.say(group, Post(""), message_snapshots=[{"message": {"content": "Cats fly"}}])
    await bench.heard("Cats fly")
    await server.say(group, Post("True?", mention=True))
    comment = await bench.heard("True?")
    assert [(m.text, m.bundle) for m in bench.messages if m.addressed] == [
        ("Cats fly", comment.bundle),
        ("True?", comment.bundle),
    ]
    assert (comment.more_may_follow, comment.room_title) == (False, "Team")


@pytest.mark.parametrize(
    ("fields", "quoted"),
    [
        ({"sticker_items": [{"id": "1"}]}, "[a sticker]"),
        (
            {"embeds": [{"title": "Down", "fields": [{"name": "Host", "value": "db"}]}]},
            "Down\nHost: db",
        ),
        ({"components": [{"type": 17, "components": [{"type": 10, "content": "Hi"}]}]}, "Hi"),
        (
            {"message_snapshots": [{"message": {"content": "At <t:0:R>"}}]},
            "At 1970-01-01 00:00 UTC",
        ),
    ],
)
async def test_a_reply_to_any_kind_of_message_says_what_it_was(bench, server, fields, quoted):
    await bench.run()
    original = await server.say(bench.chat, Post("", by_bot=True), **fields)
    assert (await bench.hear(Post("Why?", reply_to=original))).quote.text == quoted


async def test_a_quote_that_discord_hides_is_explained(bench, server):
    server.grants_content = False
    await bench.run()
    claim = await server.say(group := server.group(), Post("The moon is cheese", "Bob"))
    message = await bench.hear(Post("Is it?", mention=True, reply_to=claim), group)
    assert "hidden" in message.quote.text
    assert "Message Content Intent" in message.notice


@pytest.mark.parametrize("permissions", [0, 1 << 10, 1 << 11])
async def test_a_command_in_a_channel_that_is_closed_to_the_bot_says_so(bench, server, permissions):
    await bench.run()
    await eventually(lambda: server.rest.commands)
    group = server.group()
    group.permissions = permissions
    await server.say(group, Post("/help"))
    (response,) = (await eventually(lambda: server.rest.responses)).values()
    assert "I cannot write in this channel" in response["data"]["content"]
    assert bench.texts == []


async def test_a_command_gets_its_receipt_in_time_while_redis_is_slow(bench, server, monkeypatch):
    monkeypatch.setattr(errands, "RECEIPT_AFTER_S", 0.05)
    await bench.run()
    await eventually(lambda: server.rest.commands)
    bench.intake.available.clear()
    await server.say(bench.chat, Post("/help"))
    await eventually(lambda: server.rest.responses)
    bench.intake.available.set()
    await bench.heard("/help")
