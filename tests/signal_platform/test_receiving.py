import asyncio

import pytest

from chatlane.adapter import DownloadError, FileTooLargeError
from chatlane.messages import Attachment, Quote
from chatlane.platforms.signal import daemon, receiver
from chatlane.testing import MemoryIntake, receiving
from tests.waiting import eventually


def texts(events):
    return [event.text for event in events]


async def test_a_user_is_the_same_with_and_without_a_number(intake, ada):
    ada.says("one")
    ada.account.number = "+15550100789"
    ada.says("two")
    first, second = await intake.received(2)
    assert first.sender == second.sender == first.channel == second.channel == ada.id


async def test_mentions_become_names_and_never_numbers(signal, intake, ada, bob):
    team, stranger = signal.group(ada, bob), signal.user("Cy", "+15550100777")
    claim = bob.inside(team).says("It was ", signal.me, " or ", stranger.account)
    ada.inside(team).says("😀 ", signal.me, ", ask ", bob.account, " 語", quote=claim)
    _, message = await intake.received(2)
    assert (message.text, message.addressed) == ("😀 ask @Bob 語", True)
    assert message.quote == Quote("It was or @someone", "Bob", sender=bob.id)


async def test_the_bot_is_recognised_by_its_uuid_alone(signal, intake, ada):
    mention = {"number": None, "uuid": signal.me.uuid, "start": 0, "length": 1}
    ada.inside(signal.group(ada)).says("\ufffc /stop", mentions=[mention])
    (message,) = await intake.received(1)
    assert (message.text, message.addressed) == ("/stop", True)


@pytest.mark.parametrize(("offset", "length"), [(1, 1), (50, 1), (-3, 1), (0, 0), (0, 99)])
async def test_a_misplaced_mention_loses_no_words(intake, ada, bob, offset, length):
    ada.says("😀 hello", mentions=[{"uuid": bob.account.uuid, "start": offset, "length": length}])
    assert "hello" in (await intake.received(1))[0].text


async def test_only_messages_are_handed_over(signal, intake, ada):
    ada.says("one")
    ada.sends(typingMessage={"action": "STARTED"})
    ada.sends(editMessage={"targetSentTimestamp": 1, "dataMessage": {"message": "edited"}})
    ada.says(reaction={"emoji": "👍"})
    ada.says(groupInfo={"groupId": "AAAA", "type": "UPDATE"})
    ada.says(message=["malformed"])
    signal.push("{not json")
    signal.push({"exception": {"type": "UntrustedIdentityException"}, "envelope": {}})
    ada.says(long := "line\u2028" * 60_000 + "end")
    assert texts(await intake.received(2)) == ["one", long]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"sticker": {"packId": "ab", "stickerId": 0}}, "a sticker"),
        ({"files": [("clip.mp4", "video/mp4", b"...")]}, "a video"),
        ({"files": [(None, "image/jpeg", b"...")], "viewOnce": True}, "a view-once message"),
    ],
)
async def test_what_cannot_be_read_is_named(intake, ada, content, named):
    ada.says(**content)
    (message,) = await intake.received(1)
    assert (message.unreadable, message.attachments) == (named, ())


async def test_an_album_in_a_group_is_one_message(signal, adapter, intake, ada):
    ada.inside(signal.group(ada)).says(files=[(None, "image/jpeg", bytes([n])) for n in range(3)])
    (message,) = await intake.received(1)
    assert [await adapter.download(a, 10) for a in message.attachments] == [b"\0", b"\1", b"\2"]


async def test_a_file_that_lies_about_its_size_or_is_gone_is_refused(signal, adapter, intake, ada):
    ada.says(files=[("big.bin", "application/zip", bytes(500_000))])
    ref = (await intake.received(1))[0].attachments[0].ref
    with pytest.raises(FileTooLargeError):
        await adapter.download(Attachment("document", ref, size=1), 1000)
    signal.files.clear()
    with pytest.raises(DownloadError) as raised:
        await adapter.download(Attachment("document", ref), 1000)
    assert not raised.value.transient


async def test_while_redis_is_down_messages_wait_at_signal(signal, adapter, ada, monkeypatch):
    monkeypatch.setattr(receiver, "HANG_UP_AFTER_S", 0.2)
    signal.remembers = False
    async with receiving(adapter) as intake:
        intake.available.clear()
        ada.says("one")
        await intake.offered.wait()
        await eventually(lambda: not signal.streams)
        ada.says("two")
        await asyncio.sleep(0.6)
        assert (signal.connections, len(signal.queued)) == (1, 1)
        intake.available.set()
        assert texts(await intake.received(2)) == ["one", "two"]


async def test_a_held_message_outlives_a_lost_lock(signal, adapter, ada):
    signal.remembers = False
    away = MemoryIntake()
    away.available.clear()
    async with receiving(adapter, away):
        ada.says("Keep this")
        await away.offered.wait()
    async with receiving(adapter) as intake:
        assert texts(await intake.received(1)) == ["Keep this"]


async def test_a_restart_asks_only_for_what_was_not_stored(signal, start, ada):
    async with receiving(await start()) as intake:
        ada.says("stored")
        await intake.received(1)
        intake.available.clear()
        ada.says("not stored")
        await eventually(lambda: len(intake.offers) == 2)
    async with receiving(await start()) as intake:
        assert texts(await intake.received(1)) == ["not stored"]


async def test_it_goes_on_after_the_daemon_restarts(signal, intake, ada):
    ada.says("one")
    await intake.received(1)
    async with signal.unreachable():
        signal.forget()
        ada.says("two")
    assert texts(await intake.received(2)) == ["one", "two"]


async def test_a_silent_stream_is_replaced(signal, adapter, ada, monkeypatch):
    monkeypatch.setattr(daemon, "SILENCE_S", 0.2)
    async with receiving(adapter) as intake:
        await eventually(lambda: signal.connections >= 3)
        ada.says("Hello")
        assert texts(await intake.received(1)) == ["Hello"]
        await eventually(lambda: len(signal.streams) <= 1)
