"""The records of a turn's journal. Replaying them after a crash rebuilds the conversation."""

import msgspec

from chatlane.broker.database import Database
from chatlane.store.journal import write_journal
from chatlane.worker.models.base import AssistantMessage
from chatlane.worker.tools.base import ToolOutput
from chatlane.worker.turn import Turn, TurnOverError


class Called(msgspec.Struct, frozen=True, tag="called"):
    message: AssistantMessage


class Started(msgspec.Struct, frozen=True, tag="started"):
    """The next call is about to run. Without a `Finished` after it, nobody knows if it did."""

    approved: bool = False


class Finished(msgspec.Struct, frozen=True, tag="finished", omit_defaults=True):
    output: ToolOutput
    loaded: tuple[str, ...] = ()
    notice: str = ""


class Read(msgspec.Struct, frozen=True, tag="read"):
    """A recording's or a document's text, so that a turn that is put off pays for it once."""

    file: str
    text: str


class Paused(msgspec.Struct, frozen=True, tag="paused"):
    """Only carries what the turn had spent when it was put off."""


Step = Called | Started | Finished | Read | Paused
_decoder = msgspec.json.Decoder(Step)


class Journal:
    def __init__(self, database: Database, keep_ms: int) -> None:
        self._database = database
        self._keep_ms = keep_ms

    def read(self, turn: Turn) -> list[Step]:
        return [_decoder.decode(record) for record in turn.lease.journal]

    async def write(self, turn: Turn, step: Step) -> None:
        """Also charges what the turn has spent, and learns what others have."""
        ending = turn.ending
        ending.tokens_so_far += turn.uncharged_tokens
        spending, ending.spending = ending.spending, {}
        used = await write_journal(self._database, turn.lease, step, spending, self._keep_ms)
        if used is None:
            ending.spending = spending
            raise TurnOverError
        turn.lease.used = used
