"""The outbox: replies and activity frames on their way to a platform."""

from collections.abc import Sequence

from msgspec import Struct

from chatlane.adapter import Rate
from chatlane.broker.database import Database
from chatlane.broker.lanes import Claimed, Lanes, Lease
from chatlane.broker.scripts import Script, to_json
from chatlane.messages import Reply


class SendLease(Lease, kw_only=True):
    """Holds one reply in `entries`, or else one frame."""

    activity: str | None = None


class Pace(Struct, frozen=True):
    granted: bool
    wait_ms: int


RECORD_SEND: Script[bool] = Script(__file__, "record_send", bool)
PACE: Script[Pace] = Script(__file__, "pace", Pace)
NOTIFY: Script[bool] = Script(__file__, "notify", bool)

MOST_UNSENT_NOTICES = 1000


class Outbox(Lanes[SendLease]):
    kind = "outbox"
    claim_script = Script(__file__, "claim_outbox", Claimed[SendLease])

    def __init__(self, database: Database, platform: str, lease_s: float) -> None:
        super().__init__(database, f"outbox:{platform}", lease_s)

    async def record(
        self, lease: SendLease, *, next_part: int | None = None, failure: str | None = None
    ) -> bool:
        """Note where to resume or, without `next_part`, finish. False if the lease is lost."""
        return await self.write(
            lease,
            RECORD_SEND,
            entry=lease.entries[0].id if lease.entries else None,
            turn=lease.entries[0].turn if lease.entries else None,
            lease_ms=self._lease_ms,
            next_part=next_part,
            failure=failure,
        )

    async def pace(self, rates: Sequence[Rate], longest_queue_s: float) -> Pace:
        if not rates:
            return Pace(granted=True, wait_ms=0)
        return await self.database.call(PACE, rates=rates, longest_queue_ms=longest_queue_s * 1000)


async def notify(
    database: Database,
    channel: str,
    reply: Reply,
    *,
    event_id: str,
    user: str,
    anchor: bool = False,
    topic: str | None = None,
    quiet_s: int = 0,
    refusal: str | None = None,
) -> bool:
    """Queue a reply once for `event_id`, and none on the same `topic` for `quiet_s`."""
    return await database.call(
        NOTIFY,
        channel=channel,
        reply=to_json(reply),
        event=event_id,
        user=user,
        anchor=anchor,
        topic=topic,
        refusal=refusal,
        quiet_ms=quiet_s * 1000,
        queue_limit=MOST_UNSENT_NOTICES,
    )
