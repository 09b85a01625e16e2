"""The same from a terminal, against a real `chatlane run`."""

import json
import signal

from tests.handover.conftest import channel_of
from tests.handover.test_browser import SUPPORT
from tests.operations.support import HOSTILE
from tests.waiting import talk


async def test_an_operator_takes_reads_replies_releases_and_exports(deployment, telegram):
    async def facts(*command):
        return json.loads((await deployment.run(*command, "--json"))[1])

    await deployment.start("run", CHATLANE_BOT=str(SUPPORT))
    bob = telegram.user("Bob")
    chat = channel_of(bob)
    await talk(bob, "Who painted the ceiling of the Sistine Chapel?")
    assert (await facts("unanswered", "--text"))[0]["question"].startswith("Who painted")
    assert (await deployment.run("queues", "take", "telegram:1"))[0] == 1

    assert (await facts("queues", "take", chat))["handover"]["state"] == "taken"
    following = await deployment.start("conversation", chat, "--text", "--follow")
    bob.says(f"help {HOSTILE}")
    await following.prints("help <img")
    following.signal(signal.SIGINT)
    assert await following.exit_status() == 0
    assert (await facts("queues", "taken"))["chats"][0]["unreplied"] == 1
    assert "with a person" in (await deployment.run("queues"))[1]
    await deployment.run("send", chat, "Michelangelo.")
    await bob.sees("Michelangelo.")
    assert await facts("queues", "release", chat) == {"released": True, "unreplied": 0}
    assert (await deployment.run("queues", "release", chat))[0] == 1

    for command in (["conversation", chat], ["conversation", chat, "--json"], ["unanswered"]):
        status, output = await deployment.run(*command)
        assert (status, "Sistine" in output, chat in output) == (0, False, True)
    _, output = await deployment.run("conversation", chat, "--text")
    assert "Michelangelo." in output
    assert output.replace("\n", "").isprintable()
    turns = map(json.loads, (await deployment.run("export", chat))[1].splitlines())
    assert [turn["kind"] for turn in turns] == ["turn", "to_person", "from_person"]
