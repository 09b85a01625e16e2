"""The outbox: replies and activity frames on their way to a platform."""

from chatlane.db.database import Database
from chatlane.db.scripts import Args, JointScript, Json, Script
from chatlane.lanes.leases import Claim, Claimed, Lease, LeaseArgs
from chatlane.messages import Reply
from chatlane.pipeline.lanes import ChatLanes

MOST_UNSENT_NOTICES = 1000


class SendLease(Lease, kw_only=True):
    """Holds one reply in `entries`, or else one frame."""

    activity: str | None = None


class RecordSend(LeaseArgs, frozen=True, kw_only=True):
    lease_ms: int
    entry: str | None = None
    """None if only a frame was shown."""
    turn: str | None = None
    next_part: int | None = None
    failure: str | None = None


class Notify(Args, frozen=True, kw_only=True):
    channel: str
    reply: Json[Reply]
    event: str
    user: str
    anchor: bool
    queue_limit: int
    topic: str | None = None
    quiet_ms: int
    refusal: str | None = None
    to_stranger: bool


RECORD_SEND = JointScript(__file__, "record_send", RecordSend, bool)
NOTIFY = Script(__file__, "notify", Notify, bool)


class Outbox(ChatLanes[SendLease]):
    """One platform's replies, as its senders see them."""

    kind = "outbox"
    claim_script = Script(__file__, "claim_outbox", Claim, Claimed[SendLease])

    def __init__(self, database: Database, platform: str, lease_s: float) -> None:
        super().__init__(database, f"outbox:{platform}", lease_s)

    async def record(
        self, lease: SendLease, *, next_part: int | None = None, failure: str | None = None
    ) -> bool:
        """Note where to resume or, without `next_part`, finish. False if the lease is lost.

        With a `failure`, a copy of the reply goes to `dead`.
        """
        entry = lease.entries[0] if lease.entries else None
        arguments = RecordSend(
            channel=lease.channel,
            token=lease.token,
            entry=entry.id if entry else None,
            turn=entry.turn if entry else None,
            lease_ms=self._lease_ms,
            next_part=next_part,
            failure=failure,
        )
        return await self.write(lease, RECORD_SEND, arguments, ends_lease=next_part is None)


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
    to_stranger: bool = False,
) -> bool:
    """Queue a reply once for `event_id`, and none on the same `topic` for `quiet_s`.

    `refusal` tells the timeline why the user's message was not taken.
    """
    arguments = Notify(
        channel=channel,
        reply=Json(reply),
        event=event_id,
        user=user,
        anchor=anchor,
        topic=topic,
        refusal=refusal,
        to_stranger=to_stranger,
        quiet_ms=quiet_s * 1000,
        queue_limit=MOST_UNSENT_NOTICES,
    )
    return await database.call(NOTIFY, arguments)
