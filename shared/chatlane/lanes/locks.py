"""Lets one process at a time do something, while the others stand by."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Self

from redis.exceptions import RedisError

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Script
from chatlane.lanes.consumer import FAREWELL_S, RENEWALS_PER_LEASE, new_holder

STANDBY_POLL_S = 0.5


class Hold(Args, frozen=True):
    name: str
    holder: str
    lease_ms: int


HOLD_LOCK = Script(__file__, "hold_lock", Hold, bool)


class Lock:
    """Leaving its `async with` block gives the lock up."""

    def __init__(self, database: Database, name: str, lease_s: float) -> None:
        self._database = database
        self._name = name
        self._lease_s = lease_s
        self._holder = new_holder()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(FAREWELL_S):
                await self._hold(0)

    async def take(self) -> bool:
        return await self._hold(self._lease_s)

    async def wait(self) -> None:
        while not await self.take():
            await asyncio.sleep(STANDBY_POLL_S)

    async def guard(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `work` until it ends or the lock, which must be held, may have been lost."""
        task = asyncio.create_task(work())
        keeper = asyncio.create_task(self.keep())
        try:
            await asyncio.wait([task, keeper], return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            keeper.cancel()
            await asyncio.wait([task, keeper])
        for finished in (task, keeper):
            if not finished.cancelled():
                finished.result()

    async def keep(self) -> None:
        """Renew the lock. Returns when it may have been lost."""
        interval = self._lease_s / RENEWALS_PER_LEASE
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(interval)
                async with asyncio.timeout(self._lease_s - 2 * interval):
                    if not await self.take():
                        return

    async def _hold(self, lease_s: float) -> bool:
        return await self._database.call(
            HOLD_LOCK, Hold(self._name, self._holder, round(lease_s * 1000))
        )
