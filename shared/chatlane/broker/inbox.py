"""The inbox as workers see it: claiming turns and committing them."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field
from redis.exceptions import RedisError

from chatlane.broker.admission import Role
from chatlane.broker.database import Database
from chatlane.broker.lanes import Claimed, Lanes, Lease
from chatlane.broker.scripts import Script, nested, to_json
from chatlane.messages import Activity, Reply
from chatlane.settings import Settings

CLAIMED_HISTORY_TURNS = 12
CLAIMED_FACTS = 30
FILE_WAIT_MS = 180_000
SUSPECTS_AT_ONCE = {2: 16, 3: 1}
"""How many entries a worker runs that have been in so many crashes.

One crash says nothing about an entry. After three it runs apart, so the next is its own.
"""


class Used(Struct, frozen=True):
    """Today's tokens."""

    user: int = 0
    bot: int = 0


class Spent(Struct):
    calls: int = 0
    input: int = 0
    cached: int = 0
    """A part of `input`."""
    output: int = 0


Spending = dict[str, Spent]
"""By model."""


class PendingApproval(Struct, frozen=True):
    id: str
    json: str
    keep_ms: int


class TurnLease(Lease, kw_only=True):
    role: Role
    chat: dict[str, str] = field(default_factory=dict)
    history: list[str] = field(default_factory=list)
    """The last `CLAIMED_HISTORY_TURNS` turns, as JSON."""
    journal: list[str] = field(default_factory=list)
    """What earlier attempts at this turn recorded, as JSON."""
    facts: list[tuple[str, int]] = field(default_factory=list)
    talk: list[str] = field(default_factory=list)
    zone: str | None = None
    used: Used = Used()
    failing_models: list[str] = field(default_factory=list)


class Ending(Struct, kw_only=True):
    """All that a turn writes."""

    reply: Reply | None = None
    reply_if_stopped: Reply | None = None
    anchor: bool = False
    history: object = None
    history_if_stopped: object = None
    notes: dict[str, str] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    spending: Spending = field(default_factory=dict)
    tokens_so_far: int = 0
    """Already charged, through the journal."""
    summarise_after: int | None = None
    approval: PendingApproval | None = None
    family: str | None = None
    declined: str | None = None
    failure: str | None = None


Commit = Literal["committed", "stopped", "lost"]

COMMIT: Script[Commit] = Script(__file__, "commit_turn", Commit)
SHOW_ACTIVITY: Script[bool] = Script(__file__, "show_activity", bool)


def usage_day(at: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))


class Inbox(Lanes[TurnLease]):
    kind = "inbox"
    claim_script = Script(__file__, "claim_inbox", Claimed[TurnLease])

    def __init__(self, database: Database, settings: Settings, models: Sequence[str]) -> None:
        super().__init__(database, "inbox", settings.lease_seconds)
        self._models = models
        self.slots = settings.model_concurrency
        self._keep_ms = settings.history_ms

    def claim_args(self, held: Mapping[str, TurnLease]) -> dict[str, Any]:
        crashes = Counter(lease.state.crashes for lease in held.values())
        return {
            # A turn is claimed only when a model slot is free, so waiting is not turn time.
            "slots": self.slots or None,
            "models": self._models,
            "history_turns": CLAIMED_HISTORY_TURNS,
            "facts": CLAIMED_FACTS,
            "day": usage_day(),
            "file_wait_ms": FILE_WAIT_MS,
            "suspect_room": {str(n): most - crashes[n] for n, most in SUSPECTS_AT_ONCE.items()},
        }

    async def commit(self, lease: TurnLease, ending: Ending) -> Commit:
        return await self.write(
            lease,
            COMMIT,
            user=lease.entries[0].user,
            entries=[entry.id for entry in lease.entries],
            keep_ms=self._keep_ms,
            day=usage_day(),
            frees_slot=self.slots > 0,
            reply=nested(ending.reply),
            reply_if_stopped=nested(ending.reply_if_stopped),
            anchor=ending.anchor,
            history=nested(ending.history),
            history_if_stopped=nested(ending.history_if_stopped),
            notes=ending.notes,
            totals=ending.totals,
            spending=ending.spending,
            tokens_so_far=ending.tokens_so_far,
            summarise_after=ending.summarise_after,
            approval=ending.approval,
            claimed_at=lease.now,
            family=ending.family,
            declined=ending.declined,
            failure=ending.failure,
        )

    async def show(self, frames: Sequence[tuple[TurnLease, Activity]]) -> None:
        """Tries only once: a frame that waited would be stale."""
        described = [
            {
                "channel": lease.channel,
                "token": lease.token,
                "entry": lease.entries[0].id,
                "json": to_json(activity),
            }
            for lease, activity in frames
        ]
        try:
            await self.database.call_once(SHOW_ACTIVITY, frames=described)
        except RedisError as error:
            await self.database.pause_after(error)

    async def stops(self) -> AsyncIterator[str]:
        """Ids of entries as they are stopped. Any that are missed come with the next renewal."""
        while True:
            try:
                async with self.database.redis.pubsub(ignore_subscribe_messages=True) as pubsub:
                    await pubsub.subscribe(self.database.key("stop"))
                    while True:
                        message = await pubsub.get_message(timeout=30)
                        if message is None:
                            await pubsub.ping()  # Finds out whether the connection is dead.
                        elif message["type"] == "message":
                            yield message["data"].decode()
            except RedisError as error:
                await self.database.pause_after(error)
