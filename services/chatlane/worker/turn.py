"""A turn in progress."""

import asyncio
from dataclasses import dataclass, field

from chatlane.broker.inbox import Ending, TurnLease
from chatlane.messages import InboundMessage
from chatlane.worker.models.base import Draft, Usage


class CannotAnswerError(Exception):
    """The turn ends without an answer. The message is for the user."""


@dataclass(eq=False)
class Turn:
    lease: TurnLease
    messages: list[InboundMessage]
    """One, or the parts of an album or a split paste."""
    draft: Draft
    deadline: asyncio.Timeout
    ending: Ending = field(default_factory=Ending)
    """Filled in as the turn goes, so that one that is cut short still records its cost."""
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

    def stop(self) -> None:
        self.stopped = True
        if not self.deadline.expired():
            self.deadline.reschedule(0)

    def count(self, **amounts: int) -> None:
        totals = self.ending.totals
        for name, amount in amounts.items():
            totals[name] = totals.get(name, 0) + amount

    def charge(self, usage: Usage) -> None:
        self.count(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
        self.ending.tokens += usage.input_tokens + usage.output_tokens
