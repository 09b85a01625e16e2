"""Letting a group's members talk to the bot."""

from chatlane.adapter import GroupHints
from chatlane.broker.outbox import notify
from chatlane.ingest.call import Desk
from chatlane.messages import Joined, Reply


async def admit_group(desk: Desk, room: str, owner: str) -> str:
    """Returns the greeting. Only the first one explains a platform's restrictions."""
    is_new = room not in await desk.access.groups()
    hint = None
    if is_new and isinstance(desk.adapter, GroupHints):
        hint = await desk.adapter.group_hint(room)
    await desk.access.admit_group(room, owner)
    if not is_new:
        return "Everyone here can already talk to me."
    return f"Hello! Everyone here can now talk to me. {hint or 'Mention me, or reply to me.'}"


async def on_joined(desk: Desk, event: Joined) -> None:
    if await desk.access.role_of(event.by) != "owner":
        await desk.access.mark_uninvited(event.room, event.event_id)
        return
    greeting = await admit_group(desk, event.room, event.by)
    await notify(
        desk.database, event.channel, Reply(greeting), event_id=event.event_id, user=event.by
    )
