"""A chat's past turns. They are written by the turn's commit, and numbered from 0 as they come."""

from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import UTC, datetime
from typing import Literal
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

import msgspec

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Script
from chatlane.extension import TurnContext
from chatlane.messages import Record

REMINDER = "[A reminder fell due]"
RECALLED = "From the chat on"
"""Starts the label of a passage from an old turn."""
LAST_TURNS = 3
"""A hand-over is still the subject for so many turns, and so many reminders do not end one."""


class Quotation(Record, frozen=True):
    """Somebody else's words or file in a question, kept apart so that they can have it erased."""

    text: str
    author: str | None = None


class Attached(Record, frozen=True):
    """A document. Its text is stored beside the history, so that turns stay quick to fetch."""

    id: str
    name: str
    tokens: int
    author: str | None = None
    """Of a quoted one."""


class Call(Record, frozen=True):
    id: str
    name: str
    arguments: str
    result: str | None = None
    """None for a copy of other stored text, which must not outlive the original."""
    is_error: bool = False


class Round(Record, frozen=True):
    """The tools that the model called at one time, and what it wrote alongside."""

    calls: tuple[Call, ...]
    text: str = ""


class Sent(Record, frozen=True):
    """What the model was sent for a turn, and why. It holds nobody's words."""

    model: str
    family: str
    turns: int
    tokens: int
    """Of the turn's first request, estimated."""
    restart: str = ""
    """Why the prompt started afresh. Empty if it carried on from the turn before."""
    added: Mapping[str, tuple[str, ...]] = {}
    """The components and passages that entered the prompt with this turn, by reason."""
    unanswered: tuple[str, ...] = ()
    """The knowledge folders that had nothing for the question."""


class PastTurn(Record, frozen=True):
    """One question and its answer, as the history stores them."""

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
    files: tuple[Attached, ...] = ()
    rounds: tuple[Round, ...] = ()
    zone: str | None = None
    """In which the model is told the time."""
    unprompted: bool = False
    """The bot spoke first, as for a reminder."""
    trusted: bool = False
    """Its tools' results may be for members only."""
    tokens: int = 0
    """Of all its text, files and results included."""
    entry: str = ""
    """The id by which the timeline knows it."""
    sent: Sent | None = None
    handover: Literal["user", "person", "return"] | None = None
    """While a person has the chat, a turn holds one side: the user's or the person's. On
    its return, the bot answers what the person has not."""

    @property
    def quoted(self) -> str:
        """What comes before the question."""
        return self.quote + "".join(quotation.text for quotation in self.quotes)

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.at / 1000, ZoneInfo(self.zone) if self.zone else UTC)

    @property
    def is_talk(self) -> bool:
        return not self.unprompted and self.question != REMINDER


class Claimed(msgspec.Struct, frozen=True):
    """What a claim brings of the history: `history.claimed` in lib.lua."""

    first: int = 0
    """The number of the oldest turn that is kept."""
    end: int = 0
    """The number that the next turn will get."""
    generation: int = 0
    """Changes when a turn is erased, which renumbers the others."""
    records: list[str] = []
    """The last turns, as JSON: a dozen, or all of the sitting's."""
    sitting: dict[str, str] = {}


class ReadTurns(Args, frozen=True):
    channel: str
    numbers: list[int]
    generation: int


class SaveBlock(Args, frozen=True):
    channel: str
    generation: int
    block: int
    keep_ms: int


SAVE_BLOCK = Script(__file__, "save_block", SaveBlock, bool)
READ_TURNS = Script(__file__, "read_turns", ReadTurns, dict[int, str])
_decoder = msgspec.json.Decoder(PastTurn)
_claimed = msgspec.json.Decoder(Claimed)
_histories: "WeakKeyDictionary[TurnContext, History]" = WeakKeyDictionary()


class History:
    """A chat's turns by number, as a turn sees them. Only those that the claim lacks are read."""

    def __init__(self, turn: TurnContext) -> None:
        self.database, self.channel = turn.database, turn.lease.channel
        self.claimed = claimed = _claimed.decode(turn.lease.fetched.get("history", b"{}"))
        self.first, self.end = claimed.first, claimed.end
        self._records = dict(enumerate(claimed.records, self.end - len(claimed.records)))
        self._turns: dict[int, PastTurn] = {}

    @classmethod
    def of(cls, turn: TurnContext) -> "History":
        """One for each turn, so that all who read it share the fetching and decoding."""
        if turn not in _histories:
            _histories[turn] = cls(turn)
        return _histories[turn]

    def recent(self, count: int) -> list[PastTurn]:
        """As many of the last `count` as the claim brought, oldest first."""
        return list(self._decoded(range(self.end - count, self.end)).values())

    async def read(self, numbers: Iterable[int]) -> dict[int, PastTurn]:
        """A turn that has been erased since the claim is missing."""
        wanted = [number for number in numbers if self.first <= number < self.end]
        if missing := [number for number in wanted if number not in self._records]:
            arguments = ReadTurns(self.channel, missing, self.claimed.generation)
            self._records |= await self.database.call(READ_TURNS, arguments)
        return self._decoded(wanted)

    async def backwards(self, most: int) -> AsyncIterator[tuple[int, PastTurn]]:
        end, stop = self.end, max(self.first, self.end - most)
        size = len(self.claimed.records) or most
        while end > stop:
            for item in (await self.read(reversed(range(max(end - size, stop), end)))).items():
                yield item
            end, size = end - size, 2 * size

    async def handed_over(self, most: int) -> int:
        """How many of the newest turns are from a hand-over."""
        count = 0
        if any(turn.handover for turn in self.recent(LAST_TURNS)):
            async for number, turn in self.backwards(most):
                if turn.handover:
                    count = self.end - number
                elif self.end - number > count + LAST_TURNS:
                    break
        return count

    async def text_of(self, file: Attached) -> str:
        redis, key = self.database.redis, self.database.key("attached", self.channel)
        return str(
            (await self.database.patiently(lambda: redis.hget(key, file.id)) or b"").decode()
        )

    def _decoded(self, numbers: Iterable[int]) -> dict[int, PastTurn]:
        known = [number for number in numbers if number in self._records]
        for number in known:
            if number not in self._turns:
                self._turns[number] = _decoder.decode(self._records[number])
        return {number: self._turns[number] for number in known}


def decode_turns(records: Iterable[str | bytes]) -> list[PastTurn]:
    return [_decoder.decode(record) for record in records]


async def last_turns(database: Database, channel: str, count: int) -> list[PastTurn]:
    key = database.key("history", channel)
    return decode_turns(await database.patiently(lambda: database.redis.lrange(key, -count, -1)))
