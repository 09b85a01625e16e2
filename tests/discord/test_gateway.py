import asyncio
import sys

import pytest
from structlog.testing import capture_logs

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.platforms.discord import create, gateway
from chatlane.testing import MemoryIntake, MemoryState, Post
from tests.fakes.discord import FakeDiscord
from tests.waiting import eventually


@pytest.mark.parametrize(("code", "resumes"), [(1000, 1), (4000, 1), (4009, 0)])
async def test_a_message_posted_during_a_reconnect_arrives(bench, server, code, resumes):
    await bench.open_chat()
    await server.gateway.close(code)
    await bench.hear(Post("During"))
    assert bench.texts == ["Hello", "During"]
    assert (len(server.sockets), server.gateway.resumes) == (1, resumes)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("code", "tries"), [(4007, 1), (4009, 1), (4000, 2)])
async def test_a_session_that_cannot_be_resumed_is_dropped(
    bench, server, monkeypatch, code, tries, restarts
):
    monkeypatch.setattr(gateway, "MOST_FAILED_RESUMES", 2)
    await bench.open_chat()
    server.gateway.refuses_resumes_with = code
    if restarts:
        await bench.stop()
        await bench.run()
    else:
        await server.gateway.close(4000)
    await bench.hear(Post("Again"))
    assert (server.gateway.refused_resumes, server.gateway.identifies) == (tries, 2)


async def test_a_restart_resumes_and_so_hears_a_new_user(bench, server):
    await bench.open_chat()
    await bench.stop()
    await server.say(server.private_chat("Bob"), Post("My first message", "Bob"))
    await bench.run()
    await bench.heard("My first message")
    assert (server.gateway.identifies, server.calls["history"]) == (1, 0)


async def test_with_few_sessions_left_it_waits(bench, server):
    server.sessions_left = 3
    adapter = await bench.start()
    with capture_logs() as logs:
        running = asyncio.create_task(adapter.run(bench.intake))
        await eventually(lambda: any(entry.get("left") == 3 for entry in logs))
    running.cancel()
    await asyncio.wait([running])
    assert server.gateway.identifies == 0


async def test_the_token_follows_no_foreign_resume_address(bench, server):
    async with FakeDiscord().serve() as elsewhere:
        server.gateway.resume_url = elsewhere.settings["DISCORD_GATEWAY_URL"]
        await bench.open_chat()
        await server.gateway.close(4000)
        await bench.hear(Post("Again"))
    assert (server.gateway.identifies, server.gateway.resumes) == (1, 1)


async def test_it_asks_for_message_content_only_if_that_is_granted(bench, server):
    server.grants_content = False
    group = server.group()
    await bench.run()
    await server.say(group, Post("Hidden from the bot"))
    await bench.hear(Post("Hi", mention=True), group)
    assert bench.texts == ["Hi"]
    (finding,) = await bench.adapter.check_up()
    assert finding.level == "warning"


@pytest.mark.parametrize(
    ("change", "cure"), [({"grants_content": False}, "Intent"), ({"token": "reset"}, "new token")]
)
async def test_a_withdrawn_intent_or_token_is_final(bench, server, change, cure):
    adapter = await bench.start()
    vars(server).update(change)
    with pytest.raises(SetupError, match=cure):
        await adapter.run(MemoryIntake())


async def test_a_slash_command_is_confirmed_only_once_stored(bench, server):
    await bench.run()
    await eventually(lambda: server.rest.commands)
    bench.intake.available.clear()
    interaction = await server.say(server.group(), Post("/stop all"))
    await bench.intake.offered.wait()
    await asyncio.sleep(0.1)
    assert not server.rest.responses
    bench.intake.available.set()
    await eventually(lambda: interaction in server.rest.responses)
    assert [(m.text, m.addressed, m.is_group) for m in bench.messages] == [
        ("/stop all", True, True)
    ]


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "discord", None)
    with pytest.raises(SetupError, match=r"pip install 'chatlane\[discord\]'"):
        create(Environment({"DISCORD_BOT_TOKEN": "some-token"}), MemoryState())
