"""Points at the turns for which the knowledge folders had nothing. The words stay in the history,
so they go when it does.
"""

import msgspec

from chatlane.db.database import Database
from chatlane.db.keys import NOT_PERSONAL, Key
from chatlane.extension import Feature


class Mark(msgspec.Struct, frozen=True):
    channel: str
    entry: str
    number: int
    """Of the turn when it was stored. Erasing earlier turns lowers it."""
    folders: tuple[str, ...]


_decoder = msgspec.json.Decoder(Mark)


async def read_marks(database: Database) -> dict[bytes, Mark]:
    """Newest first, by their stored form."""
    key = database.key("unanswered")
    records = await database.patiently(lambda: database.redis.lrange(key, 0, -1))
    return {record: _decoder.decode(record) for record in records}


async def drop_mark(database: Database, record: bytes) -> None:
    key = database.key("unanswered")
    await database.patiently(lambda: database.redis.lrem(key, 1, record.decode()))


FEATURE = Feature(
    "unanswered",
    keys=[
        Key(
            "unanswered",
            "list",
            "the latest turns that found no knowledge",
            "CHATLANE_HISTORY_DAYS idle",
            erase=NOT_PERSONAL,
        )
    ],
)
