"""A running turn as features see it, and the sources of its context."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import msgspec

from chatlane.db.database import Database
from chatlane.lanes.leases import Lease
from chatlane.messages import InboundMessage
from chatlane.planner import DetachedComponent
from chatlane.settings import Settings

T = TypeVar("T")

Role = Literal["owner", "member", "guest"]
"""A member is paired or on the allow list. A guest is let in by a group or by open access."""


class ChatLease(Lease, kw_only=True):
    """A lease on a chat's inbox, with what was read in the same round trip."""

    role: Role
    chat: dict[str, str] = msgspec.field(default_factory=dict)
    """The fields of the chat's hash."""
    fetched: dict[str, msgspec.Raw] = msgspec.field(default_factory=dict)
    """By feature. One that every turn needs saves a round trip with a line in claim_inbox.lua."""


@dataclass(eq=False)
class TurnContext:
    """What tools and context sources know of the turn that they serve."""

    database: Database
    settings: Settings
    lease: ChatLease
    messages: list[InboundMessage]
    """One, or the parts of an album or a split paste."""

    @property
    def first(self) -> InboundMessage:
        return self.messages[0]

    @property
    def id(self) -> str:
        return self.lease.entries[0].id

    @property
    def serial(self) -> int:
        return self.lease.entries[0].serial

    def fetched(self, feature: str, item: type[T]) -> list[T]:
        raw = self.lease.fetched.get(feature)
        return msgspec.json.decode(raw, type=list[item]) if raw else []  # type: ignore[valid-type]


@dataclass(frozen=True)
class ContextRequest:
    turn: TurnContext
    words: str
    """What the user typed or said."""
    most_chars: int

    def last_lines(self, text: str) -> str:
        """As many whole lines from the end of `text` as are allowed."""
        if len(text) <= self.most_chars:
            return text
        return text[-self.most_chars :].partition("\n")[2]


@dataclass(frozen=True)
class ContextSource:
    """Text that differs from turn to turn. The planner decides whether it is sent."""

    group: str
    """The name by which a bot file's `builtin` table governs it."""
    component: DetachedComponent
    """Its id and governance. The body is only a placeholder."""
    read: Callable[[ContextRequest], Awaitable[str]]
    place: Literal["system", "message"] = "system"
    """In the system prompt, or just before the user's message."""
