"""Each file's own process, its limits, and how users share the processes."""

import asyncio
import sys
from contextlib import suppress

import psutil
import pytest

from chatlane.documents.converter import AT_ONCE, Converter
from chatlane.documents.document import UnreadableError
from chatlane.documents.slots import Sender
from chatlane.environment import Environment
from chatlane.messages import Attachment
from chatlane.settings import Settings
from chatlane.worker.reading.reader import LARGE_AT_ONCE, Reader
from tests.fakes.telegram.people import JPEG
from tests.reading.samples import pdf, scan, slow_pdf, word, word_of
from tests.waiting import eventually


def reading_processes():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if "chatlane.documents.process" in child.cmdline():
                found.append(child)
    return found


@pytest.fixture
async def start():
    """Begins to read a slow file for each sender, and ends those reads after the test."""
    reads, data = [], slow_pdf()

    async def start_reading(converter, senders, running):
        reads.extend(asyncio.create_task(converter.convert(data, "", each)) for each in senders)
        await eventually(lambda: len(reading_processes()) == running)

    yield start_reading
    for task in reads:
        assert task.cancel()
    await asyncio.wait(reads)
    assert not reading_processes()


@pytest.mark.parametrize("data", [pdf("Tea")[:300], word("Tea")[:9000], JPEG[:200]], ids=len)
async def test_half_a_file_is_damaged(data):
    with pytest.raises(UnreadableError, match="damaged"):
        await Converter().convert(data)


@pytest.mark.parametrize(("data", "reason"), [(scan(1), "OCR"), (JPEG, "only text")], ids=len)
async def test_a_converter_for_text_refuses_pictures(data, reason):
    with pytest.raises(UnreadableError, match=reason):
        await Converter(max_pictures=0).convert(data)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
async def test_a_file_that_takes_too_much_memory_is_given_up():
    with pytest.raises(UnreadableError, match="too much memory"):
        await Converter().convert(word_of(b"<w:p/>" * 10_000_000))


async def test_a_file_that_takes_too_long_is_given_up():
    with pytest.raises(UnreadableError, match=r"took over 0\.5 seconds"):
        await Converter(max_seconds=0.5).convert(slow_pdf())
    assert not reading_processes()


async def test_few_are_read_at_once_and_without_secrets(monkeypatch, start):
    monkeypatch.setenv("OPENAI_API_KEY", "model-secret-1")
    await start(Converter(), [Sender(f"telegram:{n}") for n in range(5)], running=AT_ONCE)
    await asyncio.sleep(0.2)
    assert ["OPENAI_API_KEY" in each.environ() for each in reading_processes()] == [False] * AT_ONCE


async def test_one_users_four_slow_files_hold_up_nobody_else(start):
    converter = Converter()
    await start(converter, [Sender("telegram:1")] * 4, running=1)
    document = await converter.convert(b"Tea", sender=Sender("telegram:2", is_member=False))
    assert document.text == "Tea"


async def test_a_crowd_of_strangers_holds_up_no_member(start):
    converter = Converter()
    await start(converter, [Sender(f"telegram:{n}", False) for n in range(9)], running=AT_ONCE - 1)
    assert (await converter.convert(b"Tea", sender=Sender("slack:U1"))).text == "Tea"


async def test_however_many_chats_send_large_files_few_hold_them_and_small_ones_never_wait():
    reader, holding, done = Reader(Environment({}), Settings()), [], asyncio.Event()

    async def turn(user, size):
        async with reader.memory_for([Attachment("image", "", size=size)], Sender(user)):
            holding.append(size)
            await done.wait()

    sizes = [14_000_000] * 50 + [None, 90_000]
    turns = asyncio.gather(*(turn(f"telegram:{n}", size) for n, size in enumerate(sizes)))
    await asyncio.sleep(0)
    assert holding == [14_000_000] * LARGE_AT_ONCE + [90_000]
    done.set()
    await turns
    assert len(holding) == len(sizes)
