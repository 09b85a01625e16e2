"""The way into the inbox, and the way to take something out of it again."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script, present, to_json
from chatlane.messages import InboundMessage, Reply
from chatlane.settings import Settings

BUNDLE_WAIT_MS = 2000

Role = Literal["owner", "member", "guest"]
"""A member is paired or on the allow list. A guest is let in by a group or by open access."""
StopOutcome = Literal["stopped", "idle", "forbidden", "duplicate"]


class Arrival(NamedTuple):
    message: InboundMessage
    is_prompt: bool
    """Anything else is screened, and gets no turn."""
    remark: object = None
    """For group talk, what to keep of it if the group allows that."""


class Verdict(Struct, frozen=True):
    outcome: Literal[
        "accepted", "overheard", "duplicate", "blocked", "stranger", "flooding", "queue_full"
    ]
    role: Role | None = None
    entry: str | None = None


ACCEPT: Script[list[Verdict]] = Script(__file__, "accept", list[Verdict])
STOP: Script[StopOutcome] = Script(__file__, "stop", StopOutcome)


class Admission:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        allow = dict.fromkeys(sorted(settings.allowed_users), True)
        self._policy = to_json({"open": settings.access == "open", "allow": allow})

    async def publish_policy(self) -> None:
        """Let workers judge access as this process does. `accept` does so too."""
        redis, meta = self._database.redis, self._database.key("meta")
        # A full Redis must not keep ingest from starting when nothing has changed.
        if (
            await self._database.patiently(lambda: redis.hget(meta, "policy"))
            != self._policy.encode()
        ):
            await self._database.patiently(lambda: redis.hset(meta, "policy", self._policy))

    async def accept(self, arrivals: Sequence[Arrival]) -> list[Verdict]:
        return await self._database.call(
            ACCEPT,
            policy=self._policy,
            rate_limit=self._settings.user_rate_limit,
            queue_limit=self._settings.queue_limit,
            bundle_wait_ms=BUNDLE_WAIT_MS,
            keep_ms=self._settings.history_ms,
            messages=[self._describe(*arrival) for arrival in arrivals],
        )

    async def stop(
        self,
        request: InboundMessage,
        replies: Mapping[StopOutcome, Reply],
        *,
        anyones: bool,
        everything: bool = False,
    ) -> StopOutcome:
        """Stop the chat's first turn, or all of them, and queue the reply for the outcome."""
        return await self._database.call(
            STOP,
            channel=request.channel,
            event=request.event_id,
            user=request.sender,
            anchor=request.is_group,
            turn=request.turn,
            all=everything,
            anyones=anyones,
            replies={outcome: to_json(reply) for outcome, reply in replies.items()},
        )

    def _describe(
        self, message: InboundMessage, is_prompt: bool, remark: object
    ) -> dict[str, object]:
        return present(
            channel=message.channel,
            event=message.event_id,
            user=message.sender,
            room=message.room,
            sent_at=message.sent_at,
            quoted=message.quote and message.quote.sender,
            json=to_json(message) if is_prompt else None,
            remark=to_json(remark) if remark else None,
            memory=message.memory_scope if message.is_group else None,
            bundle=message.bundle,
            more=message.more_may_follow,
            files=to_json(message.attachments) if message.attachments else None,
        )
