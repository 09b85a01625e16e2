"""The chats that the recording and the tests share."""

import base64
import itertools
import json

from tests.fakes import mcp_launch

NAMES = ("Ada", "Bob", "Cyd", "Dee", "Eli", "Fay", "Gus", "Hal", "Ivy")
INVITATION_NOTE = "for the new colleague"
PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
LATE_FILE = b"The ferry leaves at noon."


class Cast:
    """An attribute for each name, and the group `team`. A new fake gives them the same ids."""

    def __init__(self, telegram, first_message_id=1):
        for name in NAMES:
            setattr(self, name.lower(), telegram.user(name))
        self.team = telegram.group(bot_is_admin=True)
        self.late_file = telegram.add_file(LATE_FILE)
        for chat in telegram.chats.values():
            chat.message_ids = itertools.count(first_message_id)


def write_bot(folder):
    """A bot file with the fake MCP server's tools, which write to notes.txt beside it."""
    notes, path = folder / "notes.txt", folder / "bot.json"
    notes.touch()
    server = {"command": mcp_launch.command(), "env": {"NOTES_FILE": str(notes)}}
    path.write_text(json.dumps({"mcp": {"desk": server}}))
    return path
