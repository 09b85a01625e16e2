"""A chat's past turns. They are written by the turn's commit."""

from collections.abc import Iterable

import msgspec

from chatlane.db.database import Database
from chatlane.messages import Record


class Quotation(Record, frozen=True):
    """Somebody else's words or file in a question, kept apart so that they can have it erased."""

    text: str
    author: str | None = None


class PastTurn(Record, frozen=True):
    at: int
    """Unix milliseconds."""
    user: str
    question: str
    answer: str
    images: tuple[tuple[str, str], ...] = ()
    """The id and media type of each stored file."""
    quote: str = ""
    """How the first release stored a quotation, without its author."""
    quotes: tuple[Quotation, ...] = ()

    @property
    def quoted(self) -> str:
        """What comes before the question."""
        return self.quote + "".join(quotation.text for quotation in self.quotes)


_decoder = msgspec.json.Decoder(PastTurn)


def decode_turns(records: Iterable[str | bytes]) -> list[PastTurn]:
    return [_decoder.decode(record) for record in records]


async def last_turns(database: Database, channel: str, count: int) -> list[PastTurn]:
    key = database.key("history", channel)
    return decode_turns(await database.patiently(lambda: database.redis.lrange(key, -count, -1)))
