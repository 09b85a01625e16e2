"""Tells when the bot has been added to a group, which signal-cli does not say.

Whoever adds a member sends that member an update of the group. So the first that the bot hears
of a group is its invitation.
"""

from collections.abc import Iterable

from cachetools import LRUCache

from chatlane.adapter import AdapterState
from chatlane.messages import Joined
from chatlane.platforms.signal import ids
from chatlane.platforms.signal.daemon import CALL_TIMEOUT_S, Daemon
from chatlane.platforms.signal.schema import Envelope, ListedGroup

_LISTED = "groups"


class KnownGroups:
    """The groups that the bot has heard from, so that a new one stands out."""

    def __init__(self, daemon: Daemon, state: AdapterState) -> None:
        self._daemon, self._state = daemon, state
        self._known: LRUCache[str, bool] = LRUCache(4096)

    async def load(self) -> None:
        """As on the other platforms, groups from before the first start count as no news."""
        if await self._state.get(_LISTED) is None:
            groups = await self._daemon.call("listGroups", {}, list[ListedGroup], CALL_TIMEOUT_S)
            await self.note(ids.room_id(group.id) for group in groups)
            await self._state.set(_LISTED, "listed")

    async def joined(self, envelope: Envelope) -> Joined | None:
        """If the invitation itself was missed, the group is named as the inviter."""
        group = envelope.data_message.group_info if envelope.data_message else None
        if group is None or (room := ids.room_id(group.group_id)) in self._known:
            return None
        if await self._state.get(room):
            self._known[room] = True
            return None
        inviter = envelope.source_uuid if group.type == "UPDATE" else None
        return Joined(
            channel=room,
            event_id=f"{room}:joined",
            room=room,
            by=ids.user_id(inviter) if inviter else room,
            room_title=group.group_name or "",
        )

    async def note(self, rooms: Iterable[str]) -> None:
        for room in rooms:
            await self._state.set(room, "known")
