import pytest

from chatlane.adapter import DownloadError
from chatlane.testing import Post
from chatlane.testing.samples import PICTURE
from tests.fakes.discord import FakeDiscord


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
