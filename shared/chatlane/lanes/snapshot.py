"""The queues at one instant, for operators. The cost does not grow with their length."""

from typing import Literal, get_args

from msgspec import Struct, field

from chatlane.db.scripts import Args, Script
from chatlane.lanes.presence import Presence

Kind = Literal["inbox", "outbox", "downloads"]
State = Literal["waiting", "put_off", "running"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STATES: tuple[State, ...] = get_args(State)
SERVICES: dict[str, str] = {"inbox": "worker", "outbox": "sender", "downloads": "ingest"}


class Lane(Struct, frozen=True):
    kind: Kind
    channel: str
    state: State
    entries: int
    """0 for an outbox that holds only a typing or preview frame."""
    first: str | None = None
    age_ms: int = 0
    """Of the oldest entry."""
    holder: str = ""
    until_ms: int | None = None
    why: str = ""
    tries: int = 0


class Queue(Struct, frozen=True):
    """The counts are of chats."""

    name: str
    waiting: int = 0
    put_off: int = 0
    running: int = 0
    longest_wait_ms: int = 0
    """Since the first waiting chat fell due."""
    consumers: list[Presence] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def platform(self) -> str:
        return self.name.partition(":")[2]

    @property
    def service(self) -> str:
        return SERVICES[self.kind]

    @property
    def chats(self) -> int:
        return self.waiting + self.put_off + self.running

    @property
    def capacity(self) -> int:
        return sum(consumer.capacity for consumer in self.consumers)

    @property
    def slots(self) -> int:
        """The most chats that may run at once, whatever the number of consumers; 0 for any."""
        limits = [consumer.slots for consumer in self.consumers]
        return max(limits) if limits and all(limits) else 0


class Snapshot(Struct):
    now: int
    """Redis's clock, in milliseconds."""
    queues: list[Queue]
    dead: int
    lanes: list[Lane] = field(default_factory=list)


class SnapshotArgs(Args, frozen=True, kw_only=True):
    queues: list[str]
    states: tuple[State, ...]
    """In the order to list them."""
    offset: int
    limit: int
    kind: str | None = None
    state: str | None = None
    channel: str | None = None
    """Describe this chat's lanes, in place of a page of all."""


SNAPSHOT = Script(__file__, "snapshot", SnapshotArgs, Snapshot)
