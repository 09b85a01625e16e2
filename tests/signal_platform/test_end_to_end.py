"""Signal through the real services and a real Redis."""

import io

import pytest
from PIL import Image

from chatlane.testing.samples import PICTURE
from tests.assistant import conftest as assistant
from tests.gateway import Gateway
from tests.processes.deployment import Deployment
from tests.waiting import eventually

notes, bot_with_tools = assistant.notes, assistant.bot_with_tools


@pytest.fixture
async def gateway(real_database, signal, model):
    async with Gateway(real_database, signal.env | model.env) as services:
        yield services


async def test_an_owner_chats_and_lets_a_group_in(gateway, signal, model, ada, bob):
    await gateway.start()
    await gateway.access.admit_user(ada.id, "owner")
    bob.says("Let me in")
    await bob.sees("private")

    ada.says("Hello")
    await ada.sees("You said: Hello")
    ada.says("/status")
    await ada.sees("through signal-cli")

    team = signal.group(ada, bob)
    ada.inside(team).says("/start")
    await ada.inside(team).sees("Everyone here")
    bob.inside(team).says("Lunch?")
    question = bob.inside(team).says(signal.me, " what is 2+2?")
    answer = await bob.inside(team).sees("what is 2+2?")
    assert answer.quote == (bob.account.uuid, question["timestamp"])
    bob.inside(team).says("Are you sure?", quote=answer)
    await bob.inside(team).sees("Are you sure?")
    assert len(team.messages) == 3


async def test_yes_in_reply_to_a_request_approves_it_in_a_group(
    gateway,
    signal,
    model,
    ada,
    notes,
    bot_with_tools,
):
    await gateway.access.admit_user(ada.id, "owner")
    await gateway.start(bot=bot_with_tools(), tool_seconds=20)
    in_team = ada.inside(signal.group(ada))
    model.will_call("write_note", {"text": "milk"})
    in_team.says(signal.me, " note it")
    in_team.says("yes", quote=await in_team.sees("May I run"))
    await in_team.replies(2)
    assert notes.lines == ["milk"]


async def test_an_open_bot_that_a_stranger_added_to_a_group_waits_for_an_owner(
    gateway, signal, model, ada, bob
):
    await gateway.access.admit_user(ada.id, "owner")
    await gateway.start(access="open")
    await eventually(lambda: signal.streams)
    bobs, adas = bob.inside(signal.group(bob)), ada.inside(signal.group(ada))
    bobs.adds_bot()
    bobs.says(signal.me, " hello")
    await bobs.sees("I am not open to this group")
    adas.adds_bot()
    await adas.sees("Everyone here can now talk to me")
    assert not model.requests


async def test_a_picture_reaches_the_model(gateway, model, ada):
    await gateway.start(access="open")
    ada.says("What is this?", files=[(PICTURE.name, PICTURE.mime, PICTURE.data)])
    await ada.replies(1)
    [(_, shown)] = model.requests[-1].images
    assert Image.open(io.BytesIO(shown)).size == Image.open(io.BytesIO(PICTURE.data)).size


async def test_a_slow_turn_shows_typing_until_it_is_stopped(gateway, model, ada):
    await gateway.start(access="open")
    hanging = model.will_hang()
    ada.says("Think hard")
    await hanging.started
    await eventually(lambda: ada.chat.typing)
    ada.says("/stop")
    await ada.sees("Stopped")


async def test_pairing_and_a_redis_outage_in_a_real_process(own_redis, signal, ada, tmp_path):
    signal.remembers = False
    async with Deployment(tmp_path, signal.env | {"REDIS_URL": own_redis.url}) as deployment:
        process = await deployment.start("run", CHATLANE_PAIRING_CODE="open-sesame")
        await process.prints("Connected")
        ada.says("open-sesame")
        await ada.sees("paired as an owner")

        own_redis.kill()
        ada.says("first")
        await eventually(lambda: not signal.streams)
        ada.says("second")
        own_redis.start()
        _, first, second = await ada.replies(3, timeout=90)
        assert ("first" in first, "second" in second) == (True, True)
