import asyncio
import sys

import pytest

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.messages import Reply
from chatlane.platforms.slack import connection, create
from chatlane.testing import MemoryState, Post
from tests.discord.stories import away_for_long
from tests.waiting import eventually


@pytest.mark.parametrize(
    "events", [("message", "app_mention"), ("app_mention", "message"), ("app_mention",)]
)
async def test_one_mention_is_one_message(bench, server, events):
    server.mention_events = events
    await bench.hear(Post("Hi", mention=True), server.group())
    await eventually(lambda: not server.unacknowledged)
    assert len(server.acknowledgements) == len(events)
    assert len(set(bench.intake.events)) == 1


async def test_half_an_emoji_costs_only_itself(bench):
    assert (await bench.hear(Post("Cut short \ud83d"))).text == "Cut short ?"


async def test_after_twelve_reconnects_one_socket_is_open(bench, server, monkeypatch):
    monkeypatch.setattr(connection, "CHECK_EVERY_S", 0.02)
    monkeypatch.setattr(connection, "OVERLAP_S", 0.3)
    await bench.open_chat()
    for count in range(2, 14):
        if count % 2:
            await server.sockets[-1].close()
        else:
            await server.push({"type": "disconnect", "reason": "refresh_requested"})
        await eventually(lambda count=count: server.connections == count)
    await bench.hear(Post("Still there?"))
    assert bench.texts == ["Hello", "Still there?"]
    await eventually(lambda: len(server.sockets) == 1)


async def test_a_socket_that_goes_silent_is_replaced(bench, server, monkeypatch):
    monkeypatch.setattr(connection, "PING_EVERY_S", 0.1)
    await bench.open_chat()

    async def ignore_pings(data):
        pass

    monkeypatch.setattr(server.sockets[-1], "pong", ignore_pings)
    await eventually(lambda: server.connections > 1)
    assert (await bench.hear(Post("Again"))).text == "Again"


async def test_an_envelope_is_acknowledged_only_once_stored(bench, server):
    await bench.run()
    bench.intake.available.clear()
    await server.say(bench.chat, Post("Keep this"))
    await bench.intake.offered.wait()
    await asyncio.sleep(0.1)
    assert server.acknowledgements == []
    bench.intake.available.set()
    await eventually(lambda: not server.unacknowledged)


async def test_a_gap_is_read_in_threads_and_new_direct_chats(bench, server):
    group = server.group()
    question = await bench.hear(Post("Hi", mention=True), group)
    async with away_for_long(bench):
        thread = server.thread_under(group, question.message_id)
        await server.say(thread, Post("And then?", mention=True))
        await server.say(server.private_chat("Bob"), Post("My first message", "Bob"))
    assert (await bench.heard("And then?")).channel == question.channel
    await bench.heard("My first message")


@pytest.mark.parametrize("token", ["", "xapp-not-the-right-one"])
async def test_only_receiving_needs_the_app_token(bench, server, token):
    adapter = await bench.start(SLACK_APP_TOKEN=token)
    assert len(await bench.deliver(Reply("Hi"), "slack:DADA")) == 1
    (finding,) = await adapter.check_up()
    assert finding.level != "ok"
    with pytest.raises(SetupError, match=r"SLACK_APP_TOKEN.*connections:write"):
        await adapter.run(bench.intake)


@pytest.mark.parametrize(
    "settings", [{"SLACK_APP_TOKEN": "xapp-1-alone"}, {"SLACK_BOT_TOKEN": "xoxp-a-users-token"}]
)
def test_the_bot_token_must_be_one(settings):
    with pytest.raises(SetupError, match="OAuth & Permissions"):
        create(Environment(settings), MemoryState())


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "slack_sdk", None)
    with pytest.raises(SetupError, match=r"pip install 'chatlane\[slack\]'"):
        create(Environment({"SLACK_BOT_TOKEN": "xoxb-some-token"}), MemoryState())


async def test_a_routine_reconnect_reads_no_history(bench, server):
    await bench.hear(Post("Hi", mention=True), server.group())
    await server.push({"type": "disconnect", "reason": "refresh_requested"})
    await eventually(lambda: server.connections == 2)
    await bench.hear(Post("Still there?"))
    assert server.calls["conversations.replies"] == 0


async def test_catching_up_leaves_thread_reads_for_new_questions(bench, server):
    group = server.group()
    for number in range(30):
        await bench.hear(Post(f"Question {number}", mention=True), group)
    async with away_for_long(bench):
        await server.say(server.private_chat("Bob"), Post("Missed", "Bob"))
    await bench.heard("Missed")
    assert server.calls["conversations.replies"] < 10
