import json

import pytest

from tests.fakes import mcp_launch


class Notes:
    """The file that the fake MCP server's writing tools append to."""

    def __init__(self, path):
        self.path = path

    @property
    def lines(self):
        return self.path.read_text().splitlines() if self.path.exists() else []


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "notes.txt")


@pytest.fixture
def bot_with_tools(tmp_path, notes):
    def write(*options, topics=None, **fields):
        server = {"command": mcp_launch.command(*options), "env": {"NOTES_FILE": str(notes.path)}}
        path = tmp_path / "bot.json"
        path.write_text(json.dumps({"mcp": {"desk": server | fields}, "topics": topics or {}}))
        return path

    return write


@pytest.fixture
async def owner(gateway, telegram, bot_with_tools):
    """An owner of a running bot that has the fake MCP server's tools."""
    person = telegram.user("Ada")
    await gateway.make_owner(person)
    await gateway.start(bot=bot_with_tools(), tool_seconds=20)
    return person


@pytest.fixture
def twelve_turns(gateway, tmp_path):
    """A bot that is due a summary as soon as a chat has 13 turns. Ask for this before `ada`."""
    path = tmp_path / "twelve.toml"
    path.write_text("[conversation]\nordinaryTurns = 12")
    gateway.env["CHATLANE_BOT"] = str(path)
