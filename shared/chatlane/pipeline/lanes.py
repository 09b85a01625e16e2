"""What the inbox, the outbox and the downloads add to plain lanes."""

from collections.abc import Mapping

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Json, Script, json_or_none
from chatlane.lanes.leases import Held, Lanes, Lease, LeaseArgs
from chatlane.messages import Activity, Reply


class Release(LeaseArgs, frozen=True, kw_only=True):
    kind: str
    delay_ms: int
    why: str
    state: Mapping[str, int]
    user: str | None = None
    notice: Json[Reply] | None = None
    activity: Json[Activity] | None = None


class DropWork(Args, frozen=True):
    channel: str


RELEASE = Script(__file__, "release", Release, bool)
DROP_WORK = Script(__file__, "drop_work", DropWork, bool)


class ChatLanes(Lanes[Held]):
    """Lanes whose delays are recorded in the chat's timeline."""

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
        """Also queues a `notice` for the user, and shows a last `activity` frame."""
        arguments = Release(
            channel=lease.channel,
            token=lease.token,
            kind=self.kind,
            delay_ms=round(delay_s * 1000),
            why=why,
            state=state or {},
            user=lease.entries[0].user if lease.entries else None,
            notice=json_or_none(notice),
            activity=json_or_none(activity),
        )
        return await self.write(lease, RELEASE, arguments)


async def has_work(database: Database, channel: str) -> bool:
    """Whether a message waits for its turn, or a reply to be sent."""
    streams = database.key("inbox", channel), database.key("outbox", channel)
    return bool(await database.patiently(lambda: database.redis.exists(*streams)))


async def drop_work(database: Database, channel: str) -> None:
    """Discard a chat's messages and replies. Nobody may be working on it."""
    await database.call(DROP_WORK, DropWork(channel))
