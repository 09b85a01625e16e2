"""Shares something scarce between users."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from weakref import WeakValueDictionary

from msgspec import Struct


class Sender(Struct, frozen=True):
    """Whose file it is. The default stands for the bot's operator."""

    user: str = ""
    is_member: bool = True


class FairSlots:
    """A user holds one slot at a time, and strangers together leave one for members.

    A user's next file joins the queue only when their last is done, so users take turns.
    """

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(count)
        self._strangers = asyncio.Semaphore(count - 1)
        self._users: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def hold(self, sender: Sender) -> AsyncIterator[None]:
        own = self._users.setdefault(sender.user, asyncio.Lock())
        async with own, nullcontext() if sender.is_member else self._strangers, self._all:
            yield
