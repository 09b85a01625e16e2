"""A chat's past turns. They are written by the turn's commit."""

from collections.abc import Iterable

import msgspec

from chatlane.db.database import Database
from chatlane.messages import Record


class PastTurn(Record, frozen=True):
    at: int
    """Unix milliseconds."""
    user: str
    question: str
    answer: str
    images: tuple[tuple[str, str], ...] = ()
    """The id and media type of each stored file."""
    quote: str = ""
    """Comes before the question. Kept apart so that its author can have it erased."""


_decoder = msgspec.json.Decoder(PastTurn)


def decode_turns(records: Iterable[str | bytes]) -> list[PastTurn]:
    return [_decoder.decode(record) for record in records]


async def last_turns(database: Database, channel: str, count: int) -> list[PastTurn]:
    key = database.key("history", channel)
    return decode_turns(await database.patiently(lambda: database.redis.lrange(key, -count, -1)))
