"""Channel ids, which stay the same when a group becomes a supergroup."""

from typing import Self

from cachetools import LRUCache
from msgspec import Struct

from chatlane.adapter import AdapterState

PLATFORM = "telegram"
# The ids of basic groups lie between this and zero; those of supergroups are below it.
_SUPERGROUP_IDS = -(10**12)
_CACHED_ALIASES = 4096


def qualified(*parts: object) -> str:
    return ":".join(map(str, (PLATFORM, *parts)))


class Address(Struct, frozen=True):
    home: int
    """The id that the chat had first."""
    topic: int | None = None

    @classmethod
    def parse(cls, channel: str) -> Self:
        return cls(*map(int, channel.split(":")[1:]))

    @property
    def channel(self) -> str:
        return qualified(self.home, self.topic) if self.topic else qualified(self.home)

    @property
    def is_private(self) -> bool:
        return self.home > 0

    def message_id(self, chat: int, number: int) -> str:
        """A supergroup numbers its messages afresh, so after a move the id names the chat."""
        return str(number) if chat == self.home else f"{chat}:{number}"

    def message_number(self, chat: int, message_id: str) -> int | None:
        """The message's number in `chat`, or None if it was left behind by a move."""
        origin, _, number = message_id.rpartition(":")
        return int(number) if int(origin or self.home) == chat else None


class Aliases:
    """A group moves at most once, so an alias is cached. Its absence never is."""

    def __init__(self, state: AdapterState) -> None:
        self._state = state
        self._known: LRUCache[str, int] = LRUCache(_CACHED_ALIASES)

    async def record(self, group: int, supergroup: int) -> None:
        # In this order, a crash in between is repaired by the next send to the old id.
        for name, chat in ((f"home:{supergroup}", group), (f"moved:{group}", supergroup)):
            await self._state.set(name, str(chat))
            self._known[name] = chat

    async def home_of(self, supergroup: int) -> int:
        return await self._look_up(f"home:{supergroup}") or supergroup

    async def current(self, home: int) -> int:
        name = f"moved:{home}"
        if _SUPERGROUP_IDS < home < 0 or name in self._known:
            return await self._look_up(name) or home
        return home

    async def _look_up(self, name: str) -> int | None:
        if name not in self._known and (stored := await self._state.get(name)):
            self._known[name] = int(stored)
        return self._known.get(name)
