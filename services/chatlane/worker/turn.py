"""A turn in progress."""

import asyncio
from dataclasses import dataclass, field

from chatlane.broker.inbox import Ending, TurnLease, Used
from chatlane.messages import File, InboundMessage
from chatlane.worker.models.base import Draft


class CannotAnswerError(Exception):
    """The turn ends without an answer. The message is for the user."""

    def __init__(self, message: str, cause: str) -> None:
        """`cause` is for the operator's timeline, and so holds none of the user's text."""
        super().__init__(message)
        self.cause = cause


class TurnOverError(Exception):
    """Redis refused a write, because the turn has been stopped or its lease is lost."""


@dataclass(eq=False)
class Turn:
    lease: TurnLease
    messages: list[InboundMessage]
    """One, or the parts of an album or a split paste."""
    draft: Draft
    deadline: asyncio.Timeout
    ending: Ending = field(default_factory=Ending)
    """Filled in as the turn goes, so that one that is cut short still records its cost."""
    notices: list[str] = field(default_factory=list)
    """Told to the user however the turn ends."""
    effects: list[str] = field(default_factory=list)
    """What approved tools did. Told if the model does not get to say it."""
    files: list[File] = field(default_factory=list)
    stopped: bool = False
    indicated: bool = False
    """Whether the user has been shown typing or a preview."""

    @property
    def id(self) -> str:
        return self.lease.entries[0].id

    @property
    def serial(self) -> int:
        return self.lease.entries[0].serial

    @property
    def first(self) -> InboundMessage:
        return self.messages[0]

    @property
    def uncharged_tokens(self) -> int:
        return sum(spent.input + spent.output for spent in self.ending.spending.values())

    @property
    def used(self) -> Used:
        """Today's tokens, with those that Redis does not know of yet."""
        known, extra = self.lease.used, self.uncharged_tokens
        return Used(known.user + extra, known.bot + extra)

    def stop(self) -> None:
        self.stopped = True
        if not self.deadline.expired():
            self.deadline.reschedule(0)

    def note(self, name: str, value: str) -> None:
        """Keep something for the chat's next turn. "" removes it."""
        if self.lease.chat.get(name, "") == value:
            self.ending.notes.pop(name, None)
        else:
            self.ending.notes[name] = value
