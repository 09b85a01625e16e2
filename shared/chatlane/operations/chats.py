"""One chat: finding it, what became of its messages, and stopping its turn."""

import secrets
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from chatlane.chats import ChatStatus, chat_status
from chatlane.db.database import Database
from chatlane.features.access.store import User
from chatlane.lanes.leases import serial_of
from chatlane.messages import InboundMessage
from chatlane.operations.dead import ID, Dead, DeadFilter, list_dead
from chatlane.operations.errors import OperationError
from chatlane.operations.queues import Overview, read_overview
from chatlane.operations.timeline import Step, Story, latest, tell
from chatlane.pipeline.stop import stop_turns

QUEUED_SHOWN = 20
DEAD_SHOWN, DEAD_EXAMINED = 10, 1000
EVENTS_FOR_SUMMARY = 6
STOPPED_NOTICE = "The operator stopped this answer."


class Chat(Struct, frozen=True):
    channel: str
    overview: Overview
    """Its `lanes` are this chat's."""
    status: ChatStatus
    stories: list[Story]
    dead: list[Dead]
    """Those among the newest `DEAD_EXAMINED` of all chats."""
    users: dict[str, User]
    """The paired users among those in `stories`."""

    @property
    def turn(self) -> str | None:
        """The one that is running, or is next."""
        return next((lane.first for lane in self.overview.lanes if lane.kind == "inbox"), None)


class Recent(Struct, frozen=True):
    channel: str
    user: str
    name: str
    outcome: Step


async def read_chat(database: Database, channel: str) -> Chat:
    platform, _, rest = channel.partition(":")
    if not (platform and rest and channel.isprintable()):
        raise OperationError(f"{channel!r} is not a chat's id. Write it as in telegram:42.")
    overview = await read_overview(database, channel=channel)
    # Not a transaction, which a full Redis 7.0 would refuse.
    async with database.redis.pipeline(transaction=False) as together:
        together.lrange(database.key("timeline", channel), 0, -1)
        together.xrange(database.key("inbox", channel), count=QUEUED_SHOWN)
        events, queued = await together.execute()
    stories = tell(events, {id.decode(): fields[b"user"].decode() for id, fields in queued})
    return Chat(
        channel,
        overview,
        await chat_status(database, channel),
        stories,
        await list_dead(database, DeadFilter(channel), DEAD_SHOWN, among=DEAD_EXAMINED),
        await _paired(database, (story.user for story in stories)),
    )


async def recent_chats(database: Database, limit: int, search: str = "") -> list[Recent]:
    """The chats where something last happened. `search` is part of an id or a user's name."""
    names = await database.redis.zrevrange(database.key("timelines"), 0, -1 if search else limit)
    channels = [name.decode() for name in names]
    async with database.redis.pipeline(transaction=False) as together:
        for channel in channels:
            together.lrange(database.key("timeline", channel), -EVENTS_FOR_SUMMARY, -1)
        timelines = await together.execute()
    stories = {
        channel: story
        for channel, events in zip(channels, timelines, strict=True)
        if (story := latest(tell(events, {})))
    }
    users = await _paired(database, (story.user for story in stories.values()))
    chats = [
        Recent(channel, s.user, users[s.user].name if s.user in users else "", s.outcome)
        for channel, s in stories.items()
    ]
    wanted = search.casefold()
    return [c for c in chats if wanted in f"{c.channel}\n{c.user}\n{c.name}".casefold()][:limit]


async def stop_turn(database: Database, channel: str, turn: str) -> bool:
    """Stop it as /stop would, and tell the chat. False if it is not the chat's first turn."""
    if not ID.fullmatch(turn):
        raise OperationError(f"{turn!r} is not a turn's id.")
    request = InboundMessage(
        channel=channel,
        event_id=f"operator:{secrets.token_hex(8)}",
        sender="operator",
        turn=serial_of(turn),
    )
    outcome = await stop_turns(database, request, {"stopped": STOPPED_NOTICE}, anyones=True)
    return outcome == "stopped"


async def _paired(database: Database, users: Iterable[str]) -> dict[str, User]:
    ids = list(set(users))
    records = await database.redis.hmget(database.key("users"), ids) if ids else []
    return {
        user: msgspec.json.decode(record, type=User, strict=False)
        for user, record in zip(ids, records, strict=True)
        if record
    }
