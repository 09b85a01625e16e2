"""What users say, as the core gets it."""

import time

import msgspec
import pytest

from chatlane.adapter import DownloadError, Downloads, FileTooLargeError
from chatlane.messages import Attachment, Edited, File, InboundMessage, Reply
from chatlane.testing.bench import Bench, Checks
from chatlane.testing.harness import Failure, Harness, Post
from chatlane.testing.samples import NOTES, PICTURE, VOICE


class IncomingChecks(Checks):
    async def test_a_private_message_arrives_whole(self, bench: Bench) -> None:
        text = "Is 1 < 2 && 3 > 2? Привет 👩‍👩‍👧 a_b"
        message = await bench.hear(Post(text))
        assert (message.text, message.room, message.addressed) == (text, None, True)
        for identifier in (message.channel, message.event_id, message.sender):
            assert identifier.startswith(f"{bench.server.platform}:")
        assert message.sent_at is None or abs(message.sent_at - time.time()) < 3600
        # Structs check no types until they are read back from Redis.
        assert msgspec.json.decode(msgspec.json.encode(message), type=InboundMessage) == message

    async def test_the_same_words_twice_are_two_messages(self, bench: Bench) -> None:
        first, second = await bench.hear(Post("yes")), await bench.hear(Post("yes"))
        assert (first.channel, first.sender) == (second.channel, second.sender)

    async def test_a_message_delivered_twice_keeps_its_event_id(self, bench: Bench) -> None:
        bench.needs("redelivery")
        await bench.run()
        message = await bench.server.say(bench.chat, Post("once"))
        await bench.heard("once")
        await bench.server.redeliver(bench.chat, message)
        await bench.server.say(bench.chat, Post("next"))
        await bench.heard("next")
        assert bench.texts == ["once", "next"]

    async def test_an_edit_names_the_message_that_it_changes(self, bench: Bench) -> None:
        bench.needs("edits")
        if type(bench.server).edit is Harness.edit:
            pytest.skip("the harness has no `edit`")
        await bench.run()
        message = await bench.server.say(bench.chat, Post("A table for 2"))
        first = await bench.heard("for 2")
        await bench.server.edit(bench.chat, message, "A table for 12")
        (edit,) = await bench.until(
            lambda: [event for event in bench.intake.events if isinstance(event, Edited)],
            "the edit was not handed over",
        )
        assert (edit.message.text, edit.message.channel) == ("A table for 12", first.channel)
        assert edit.message.event_id == first.event_id != edit.event_id

    async def test_a_burst_keeps_its_order(self, bench: Bench) -> None:
        await bench.run()
        texts = [f"number {n:02}" for n in range(30)]
        for text in texts:
            await bench.server.say(bench.chat, Post(text))
        await bench.until(lambda: len(bench.messages) >= len(texts), "messages are missing")
        assert bench.texts == texts

    async def test_users_are_kept_apart(self, bench: Bench) -> None:
        bench.needs("users")
        bobs_chat = bench.server.private_chat("Bob")
        ada, bob = await bench.hear(Post("Hi")), await bench.hear(Post("Hi", "Bob"), bobs_chat)
        assert ada.sender != bob.sender
        assert ada.channel != bob.channel
        await bench.deliver(Reply("For Bob"), bob.channel, bobs_chat)
        assert [shown.text for shown in bench.server.shown(bobs_chat)] == ["For Bob"]
        assert not bench.server.shown(bench.chat)

    @pytest.mark.parametrize("command", ["/help", "/start Ab3-x_9"])
    async def test_a_command_arrives_as_its_text(self, bench: Bench, command: str) -> None:
        assert (await bench.hear(Post(command))).text == command

    @pytest.mark.parametrize("text", ["What time is it?", "/help"])
    async def test_a_mention_addresses_the_bot(self, bench: Bench, text: str) -> None:
        bench.needs("groups")
        private = await bench.hear(Post("Hello"))
        group = bench.server.group()
        message = await bench.hear(Post(text, mention=True), group)
        assert (message.text, message.addressed, message.sender) == (text, True, private.sender)
        assert (message.room or "").startswith(f"{bench.server.platform}:")
        assert message.channel != private.channel
        assert [s.text for s in await bench.deliver(Reply("Hi"), message.channel, group)] == ["Hi"]

    async def test_group_talk_does_not_address_the_bot(self, bench: Bench) -> None:
        bench.needs("groups")
        group = bench.server.group()
        await bench.run()
        await bench.server.say(group, Post("Lunch, anyone?"))
        await bench.server.say(group, Post("And you?", "Bob", mention=True))
        await bench.heard("And you?")
        assert [message.text for message in bench.messages if message.addressed] == ["And you?"]

    async def test_each_group_is_one_room(self, bench: Bench) -> None:
        bench.needs("groups")
        team, club = bench.server.group(), bench.server.group()
        ada = await bench.hear(Post("Hi", mention=True), team)
        bob = await bench.hear(Post("Hi", "Bob", mention=True), team)
        elsewhere = await bench.hear(Post("Hi", mention=True), club)
        assert ada.room == bob.room != elsewhere.room
        assert ada.sender != bob.sender
        assert ada.channel != elsewhere.channel

    async def test_a_thread_is_a_channel_in_its_room(self, bench: Bench) -> None:
        bench.needs("groups", "threads")
        group = bench.server.group()
        thread, other = bench.server.thread(group), bench.server.thread(group)
        chats = (group, thread, thread, other)
        messages = [await bench.hear(Post("Hi", mention=True), chat) for chat in chats]
        outside, first, second, apart = (message.channel for message in messages)
        assert len({message.room for message in messages}) == 1
        assert first == second
        assert len({outside, first, apart}) == 3
        assert [shown.text for shown in await bench.deliver(Reply("Hi"), first, thread)] == ["Hi"]
        assert not bench.server.shown(other)

    async def test_a_reply_to_the_bot_addresses_it(self, bench: Bench) -> None:
        bench.needs("groups", "quotes")
        group = bench.server.group()
        question = await bench.hear(Post("Capital of France?", mention=True), group)
        (answer,) = await bench.deliver(Reply("Paris"), question.channel, group)
        message = await bench.hear(Post("Sure?", "Bob", reply_to=answer.id), group)
        assert message.addressed
        assert message.quote
        assert (message.quote.text, message.quote.from_bot) == ("Paris", True)

    async def test_a_reply_to_a_user_carries_their_words(self, bench: Bench) -> None:
        bench.needs("groups", "quotes")
        group = bench.server.group()
        await bench.run()
        claim = await bench.server.say(group, Post("The moon is cheese", "Bob"))
        await bench.server.say(group, Post("No way", reply_to=claim))
        await bench.server.say(group, Post("Is it?", mention=True, reply_to=claim))
        quote = (await bench.heard("Is it?")).quote
        assert quote
        assert (quote.text, quote.from_bot) == ("The moon is cheese", False)
        assert [message.text for message in bench.messages if message.addressed] == ["Is it?"]
        bob = await bench.hear(Post("Truly", "Bob", mention=True), group)
        assert quote.sender == bob.sender, "/forget could not find the quoted words"

    async def test_other_bots_are_ignored(self, bench: Bench) -> None:
        bench.needs("groups", "bots")
        group = bench.server.group()
        await bench.run()
        await bench.server.say(group, Post("Beep", "Robot", mention=True, by_bot=True))
        await bench.server.say(group, Post("A person here", mention=True))
        await bench.heard("A person here")
        assert bench.texts == ["A person here"]

    async def test_its_own_messages_are_ignored(self, bench: Bench) -> None:
        await bench.deliver(Reply("An answer"))
        await bench.hear(Post("Thanks"))
        assert bench.texts == ["Hello", "Thanks"]

    @pytest.mark.parametrize(
        ("kind", "file"), [("image", PICTURE), ("audio", VOICE), ("document", NOTES)]
    )
    async def test_another_process_can_fetch_an_attachment(
        self, bench: Bench, kind: str, file: File
    ) -> None:
        attachment = await _attachment(bench, file)
        assert attachment.kind == kind
        await bench.start()
        assert await _download(bench, attachment, len(file.data)) == file.data

    @pytest.mark.parametrize("size_is_known", [True, False])
    async def test_a_file_over_the_limit_is_refused(
        self, bench: Bench, size_is_known: bool
    ) -> None:
        attachment = await _attachment(bench, NOTES)
        if not size_is_known:
            attachment = msgspec.structs.replace(attachment, size=None)
        with pytest.raises(FileTooLargeError):
            await _download(bench, attachment, len(NOTES.data) - 1)

    @pytest.mark.parametrize("failure", ["unreachable", "unavailable"])
    async def test_a_download_that_may_work_later_says_so(
        self, bench: Bench, failure: Failure
    ) -> None:
        bench.needs(failure)
        attachment = await _attachment(bench, NOTES)
        async with bench.server.failing(failure, bench.chat):
            with pytest.raises(DownloadError) as raised:
                await _download(bench, attachment)
        assert raised.value.transient
        bench.assert_no_secret(raised.value)
        assert await _download(bench, attachment) == NOTES.data


async def _attachment(bench: Bench, file: File) -> Attachment:
    bench.needs("attachments")
    message = await bench.hear(Post("Look", file=file))
    assert message.text == "Look"
    (attachment,) = message.attachments
    return attachment


async def _download(bench: Bench, attachment: Attachment, max_bytes: int = 2**20) -> bytes:
    assert isinstance(bench.adapter, Downloads)
    download = bench.adapter.download(attachment, max_bytes)
    return await bench.promptly(download, "`download` did not return")
