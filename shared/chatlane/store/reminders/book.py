"""Setting, listing and cancelling reminders, and a user's time zone.

A change gives None, and is not made, if the turn that asks for it is over.
"""

from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script, to_json
from chatlane.messages import Record
from chatlane.store.reminders.records import Found, Reminder

MOST_PER_USER = 50


class Asker(Record, frozen=True):
    user: str
    channel: str
    request: str
    """Names the request, which takes effect once however often it is made."""
    token: str | None = None
    """For a turn, its lease's token and its entry's serial."""
    serial: int | None = None


class Added(Struct, frozen=True):
    id: str = ""
    due: int = 0
    is_full: bool = False


ADD: Script[Added | None] = Script(__file__, "add", Added | None)
CANCEL: Script[int | None] = Script(__file__, "cancel", int | None)
SET_ZONE: Script[bool | None] = Script(__file__, "set_zone", bool | None)
LIST: Script[Found] = Script(__file__, "list", Found)
FORGET: Script[bool] = Script(__file__, "forget", bool)


async def add(database: Database, asker: Asker, reminder: Reminder, due: int) -> Added | None:
    return await database.call(
        ADD, asker=asker, json=to_json(reminder), due=due, most=MOST_PER_USER
    )


async def in_chat(database: Database, channel: str, user: str, *, anyones: bool) -> Found:
    """Soonest first."""
    found = await database.call(LIST, channel=channel, user=None if anyones else user)
    found.reminders.sort(key=lambda scheduled: (scheduled.due, int(scheduled.id)))
    return found


async def cancel(database: Database, asker: Asker, which: str, *, anyones: bool) -> int | None:
    """`which` is an id, or "all" for the asker's own in this chat. Returns how many went."""
    which = which.strip().lower().removeprefix("#")
    return await database.call(
        CANCEL, asker=asker, id=None if which == "all" else which, anyones=anyones
    )


async def zone_of(database: Database, user: str) -> str | None:
    zone = await database.patiently(lambda: database.redis.hget(database.key("zones"), user))
    return zone.decode() if zone else None


async def set_zone(database: Database, asker: Asker, zone: str) -> int | None:
    """Repeating reminders follow the user into the new zone. Returns the present instant."""
    found = await database.call(LIST, user=asker.user)
    moves = [
        {"id": scheduled.id, "due": scheduled.due, "next": following}
        for scheduled in found.reminders
        if scheduled.due > found.now
        and (repeat := scheduled.read().repeat)
        and (following := repeat.after(found.now, zone))
    ]
    is_set = await database.call(SET_ZONE, asker=asker, zone=zone, moves=moves)
    return found.now if is_set else None


async def forget_reminders(database: Database, user: str) -> None:
    """Erase the user's reminders in every chat, and their time zone."""
    await database.call(FORGET, user=user)
