"""The queues at one instant: what waits, who is working, and whether more workers would help."""

import functools
from importlib.metadata import entry_points
from typing import Literal, get_args

from msgspec import Struct, field

from chatlane.broker.database import Database
from chatlane.broker.presence import Presence
from chatlane.broker.scripts import Script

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


class ModelOutage(Struct, frozen=True):
    model: str
    reason: str
    since_ms: int


class Overview(Struct):
    now: int
    """Redis's clock, in milliseconds."""
    queues: list[Queue]
    """The inbox, then the queues of each platform that has work or a live process."""
    dead: int
    lanes: list[Lane] = field(default_factory=list)
    outages: list[ModelOutage] = field(default_factory=list)
    memory_used: int = 0
    memory_limit: int = 0

    @property
    def inbox(self) -> Queue:
        return self.queues[0]

    def queue(self, kind: str, platform: str) -> Queue:
        name = kind if kind == "inbox" else f"{kind}:{platform}"
        return next((queue for queue in self.queues if queue.name == name), Queue(name))

    def count(self, kind: str | None = None, state: str | None = None) -> int:
        queues = [queue for queue in self.queues if kind in (None, queue.kind)]
        return sum(getattr(queue, state or "chats") for queue in queues)

    @property
    def models(self) -> list[str]:
        names = (name for worker in self.inbox.consumers for name in worker.detail.split(", "))
        return list(dict.fromkeys(names))

    @property
    def has_no_model(self) -> bool:
        return 0 < len(self.outages) == len(self.models)

    @property
    def backlog(self) -> int:
        """Chats that another worker could start on now."""
        inbox = self.inbox
        if self.has_no_model:
            return 0
        if inbox.slots:
            return max(min(inbox.waiting, inbox.slots - inbox.running), 0)
        return inbox.waiting


READ_QUEUES: Script[Overview] = Script(__file__, "read_queues", Overview)


async def read_overview(
    database: Database,
    *,
    limit: int = 0,
    offset: int = 0,
    kind: str | None = None,
    state: str | None = None,
    channel: str | None = None,
) -> Overview:
    """With the lanes of `channel`, or else a page of them: those waiting longest come first."""
    overview = await database.call_once(
        READ_QUEUES,
        queues=_queue_names(),
        states=STATES,
        kind=kind,
        state=state,
        offset=offset,
        limit=limit,
        channel=channel,
    )
    in_use = {"", *(queue.platform for queue in overview.queues if queue.chats or queue.consumers)}
    overview.queues = [queue for queue in overview.queues if queue.platform in in_use]
    memory = await database.redis.info("memory")
    overview.memory_used, overview.memory_limit = memory["used_memory"], memory.get("maxmemory", 0)
    return overview


@functools.cache
def _queue_names() -> list[str]:
    platforms = sorted(entry_points(group="chatlane.adapters").names)
    return ["inbox", *(f"{kind}:{platform}" for platform in platforms for kind in KINDS[1:])]
