"""How far each chat's messages have been stored, so that a gap can be read from its history.

A position is a platform's message id as a number that grows with time. The cursors are saved a
moment late, which is safe: the core recognises a message that it already has.
"""

import asyncio
import time
from collections.abc import Callable, Iterable

import msgspec

from chatlane.adapter import AdapterState

MOST_CHATS = 1000
LOOK_BACK_S = 24 * 3600
"""Well within the 48 hours for which the core recognises a message."""
SAVE_EVERY_S = 1.0
KEEP_S = 90 * 86_400


class _Saved(msgspec.Struct):
    newest: int
    """The highest position stored, in any chat."""
    gap: int = 0
    """`newest`, when the last gap began."""
    stored: dict[str, int] = {}
    """For the chats that have addressed the bot, least recent first."""
    behind: dict[str, int] = {}
    """Where to start reading each chat that may have missed messages."""
    session: str = ""


class Cursors:
    """Each chat's last stored message, and the chats whose history must still be read."""

    def __init__(self, state: AdapterState, bot: str, position_at: Callable[[float], int]) -> None:
        self._state, self._name, self._position_at = state, f"cursors:{bot}", position_at
        self._saved = _Saved(position_at(time.time()))
        self._changed, self._fell_behind = asyncio.Event(), asyncio.Event()
        self.gaps = 0
        """How many this process has noted."""
        self._known: set[str] = set()
        """The chats that had a cursor of their own when the last gap ended."""

    async def load(self) -> None:
        if note := await self._state.get(self._name):
            self._saved = msgspec.json.decode(note, type=_Saved)

    async def save(self) -> None:
        self._changed.clear()
        await self._state.set(self._name, msgspec.json.encode(self._saved).decode(), keep_s=KEEP_S)

    async def keep_saving(self) -> None:
        while True:
            await self._changed.wait()
            await self.save()
            await asyncio.sleep(SAVE_EVERY_S)

    @property
    def session(self) -> str:
        """Whatever lets the platform resume after the last stored event."""
        return self._saved.session

    @session.setter
    def session(self, value: str) -> None:
        self._saved.session = value
        self._changed.set()

    def advance(self, chat: str, position: int, *, follow: bool) -> None:
        saved = self._saved
        saved.newest = max(saved.newest, position)
        if follow or chat in saved.stored:
            self.follow(chat, position)
        self._changed.set()

    def follow(self, chat: str, position: int) -> None:
        stored = self._saved.stored
        stored[chat] = max(stored.pop(chat, 0), position)
        if len(stored) > MOST_CHATS:
            del stored[next(iter(stored))]

    def note_gap(self) -> None:
        """A new connection has begun: every known chat may have missed messages."""
        saved = self._saved
        self.gaps += 1
        saved.gap, self._known = saved.newest, set(saved.stored)
        for chat in reversed(saved.stored):
            saved.behind.setdefault(chat, saved.stored[chat])
        self._changed.set()
        self._fell_behind.set()

    @property
    def gap(self) -> int:
        return self._saved.gap

    def suspect(self, chat: str, after: int) -> None:
        """Read this chat too, unless it had a cursor of its own."""
        if chat not in self._known:
            self._saved.behind.setdefault(chat, after)
            self._fell_behind.set()

    async def behind(self) -> Iterable[str]:
        """The chats that may have missed messages, once there are any."""
        while not self._saved.behind:
            self._fell_behind.clear()
            await self._fell_behind.wait()
        return self._saved.behind

    def is_behind(self, chat: str) -> bool:
        return chat in self._saved.behind

    def start_of(self, chat: str) -> int:
        return max(self._saved.behind[chat], self._position_at(time.time() - LOOK_BACK_S))

    def put_back(self, chat: str, position: int | None) -> None:
        """Read on from `position` after the other chats. None means it has caught up."""
        del self._saved.behind[chat]
        if position is not None:
            self._saved.behind[chat] = position
        self._changed.set()
