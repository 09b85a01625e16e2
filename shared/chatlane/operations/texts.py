"""What people and the model wrote. Only a request for text leads here."""

import msgspec

from chatlane.db.database import Database
from chatlane.features.history.turns import last_turns
from chatlane.lanes.leases import time_of
from chatlane.messages import Attachment

PAST_TURNS = 10
QUEUED_ENTRIES = 20


class Said(msgspec.Struct, frozen=True):
    at: int
    by: str
    """A user's id, or "bot"."""
    text: str
    queued: bool = False


class _Content(msgspec.Struct):
    """What a stored message and a stored reply have in common."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()


def text_of(stored: bytes) -> str:
    try:
        content = msgspec.json.decode(stored, type=_Content)
    except msgspec.DecodeError:  # That may be why it is dead.
        return stored.decode(errors="replace")
    return " ".join([*(f"[{file.kind}]" for file in content.attachments), content.text]).strip()


async def read_texts(database: Database, channel: str) -> list[Said]:
    """The end of the conversation, then replies not yet sent and messages not yet answered."""
    said = []
    for turn in await last_turns(database, channel, PAST_TURNS):
        said += [Said(turn.at, turn.user, turn.question), Said(turn.at, "bot", turn.answer)]
    for kind in ("outbox", "inbox"):
        stream = database.key(kind, channel)
        for entry_id, fields in await database.redis.xrange(stream, count=QUEUED_ENTRIES):
            by = fields[b"user"].decode() if kind == "inbox" else "bot"
            said.append(Said(time_of(entry_id.decode()), by, text_of(fields[b"json"]), queued=True))
    return said
