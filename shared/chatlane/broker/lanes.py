"""What inbox, outbox and downloads share: claiming, renewing and handing back lanes."""

import math
import time
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import structlog
from msgspec import Struct, field
from redis.exceptions import NoScriptError

from chatlane.broker.database import Database
from chatlane.broker.scripts import Result, Script, nested, to_json
from chatlane.messages import Activity, Reply

log = structlog.get_logger()

SAFE_SHARE = 0.4


class Entry(Struct, frozen=True):
    id: str
    json: str
    user: str = ""
    anchor: bool = False
    turn: str | None = None
    """For a reply, the inbox entry that it answers. Logs follow a message by this id."""
    end_part: int | None = None
    """For a reply back from `dead`: the parts from here on had been sent."""

    @property
    def stored_ms(self) -> int:
        return int(self.id.partition("-")[0])

    @property
    def serial(self) -> int:
        return int(self.id.partition("-")[2])


class LaneState(Struct, frozen=True):
    """What earlier holders left about the first entry."""

    tries: int = 0
    crashes: int = 0
    server_errors: int = 0
    told: bool = False
    part: int = 0
    sending: int = 0
    unanswered: int = 0


class Lease(Struct, kw_only=True):
    channel: str
    token: str
    now: int
    """Redis's clock at the claim, in milliseconds."""
    entries: list[Entry] = field(default_factory=list)
    state: LaneState = LaneState()
    writing: bool = False
    """Only waiting for Redis to record finished work, which a lapsed lease need not cancel."""
    lapses_at: float = math.inf
    """By `time.monotonic`, the soonest that another process can have the lane."""

    @property
    def waited_s(self) -> float:
        return (self.now - self.entries[0].stored_ms) / 1000


Held = TypeVar("Held", bound=Lease)


class Claimed(Struct, Generic[Held]):
    claims: list[Held] = field(default_factory=list)
    newer: list[str] = field(default_factory=list)
    next_ms: int | None = None
    """Until the next lane falls due, if any will."""


class Renewed(Struct):
    lost: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)


RENEW: Script[Renewed] = Script(__file__, "renew", Renewed)
RELEASE: Script[bool] = Script(__file__, "release", bool)
ABANDON: Script[bool] = Script(__file__, "abandon", bool)


class Lanes(Generic[Held]):
    """One queue of lanes, as its consumers see it."""

    kind: ClassVar[str]
    claim_script: Script[Claimed[Held]]
    slots = 0
    """The most lanes that all consumers together may hold; 0 for no limit."""

    def __init__(self, database: Database, queue: str, lease_s: float) -> None:
        self.database = database
        self.queue = queue
        self.lease_s = lease_s
        self._lease_ms = round(lease_s * 1000)

    def claim_args(self, held: Mapping[str, Held]) -> dict[str, Any]:
        return {}

    async def claim(
        self, holder: str, token: str, room: int, held: Mapping[str, Held], wait_s: float = 0
    ) -> Claimed[Held]:
        """Wait up to `wait_s` for a wake-up, then lease up to `room` lanes. Tries only once."""
        args = {
            "queue": self.queue,
            "holder": holder,
            "token": token,
            "room": room,
            "lease_ms": self._lease_ms,
            **self.claim_args(held),
        }
        # Sent together, Redis claims in the same pass and fsync as the write that woke us.
        pipeline = self.database.redis.pipeline(transaction=False)
        if wait_s > 0:
            pipeline.execute_command("BLPOP", self.database.key("wake", self.queue), wait_s)
        pipeline.execute_command(*self.database.command(self.claim_script, **args))
        try:
            claimed = self.claim_script.decode((await pipeline.execute())[-1])
        except NoScriptError:
            claimed = await self.database.call_once(self.claim_script, **args)
        for channel in claimed.newer:
            log.warning("A newer chatlane stored this entry; it waits for one", channel=channel)
        return claimed

    async def abandon(self, token: str) -> None:
        await self.database.call(ABANDON, kind=self.kind, queue=self.queue, token=token)

    def is_safe(self, lapses_at: float) -> bool:
        """Whether a lease has time left to start an outside call, which no token can fence."""
        return lapses_at - time.monotonic() > SAFE_SHARE * self.lease_s

    async def renew(
        self,
        holder: str,
        about: object,
        leases: Mapping[str, str],
        cut_off: Mapping[str, str] | None = None,
    ) -> Renewed:
        """Tries only once, and does not queue behind other calls."""
        return await self.database.call_once(
            RENEW,
            kind=self.kind,
            queue=self.queue,
            holder=holder,
            about=to_json(about),
            lease_ms=self._lease_ms,
            leases=leases,
            cut_off=cut_off or {},
        )

    async def leave(self, holder: str) -> None:
        await self.database.redis.zrem(self.database.key("live", self.queue), holder)

    async def release(
        self,
        lease: Lease,
        delay_s: float = 0,
        why: str = "",
        state: Mapping[str, int] | None = None,
        *,
        notice: Reply | None = None,
        activity: Activity | None = None,
    ) -> bool:
        """Put the lane off, leaving `state` for its next holder."""
        return await self.write(
            lease,
            RELEASE,
            kind=self.kind,
            delay_ms=round(delay_s * 1000),
            why=why,
            state=state or {},
            notice=nested(notice),
            user=lease.entries[0].user if lease.entries else None,
            activity=nested(activity),
        )

    async def write(self, lease: Lease, script: Script[Result], **args: Any) -> Result:
        """Run a script that checks the lease's token."""
        lease.writing = True
        try:
            return await self.database.call(
                script, channel=lease.channel, token=lease.token, **args
            )
        finally:
            lease.writing = False
