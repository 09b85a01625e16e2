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


async def read_marks(database: Database) -> list[Mark]:
    """Newest first."""
    key = database.key("unanswered")
    records = await database.patiently(lambda: database.redis.lrange(key, 0, -1))
    return [_decoder.decode(record) for record in records]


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
