"""The core as an adapter sees it, in memory."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from chatlane.adapter import BotAdapter, CommandInfo
from chatlane.messages import Event

PATIENCE_S = 30


class MemoryState:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self.reads = 0
        self._expiry: dict[str, float] = {}

    async def get(self, name: str) -> str | None:
        self.reads += 1
        if time.monotonic() >= self._expiry.get(name, math.inf):
            self.values.pop(name, None)
        return self.values.get(name)

    async def set(self, name: str, value: str | None, *, keep_s: int | None = None) -> None:
        self._expiry[name] = time.monotonic() + (keep_s or math.inf)
        if value is None:
            self.values.pop(name, None)
        else:
            self.values[name] = value


class MemoryIntake:
    """Keeps every event, repeats included. Clear `available` to play a Redis outage."""

    commands = (CommandInfo("help", "What I can do"), CommandInfo("stop", "Stop the answer"))

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.batches: list[list[Event]] = []
        self.offers: list[Event] = []
        """Everything passed to `accept`, stored or not."""
        self.offered = asyncio.Event()
        self.available = asyncio.Event()
        self.available.set()
        self._stored = asyncio.Condition()

    async def accept(self, events: Sequence[Event]) -> None:
        self.offers.extend(events)
        self.offered.set()
        await self.available.wait()
        async with self._stored:
            self.batches.append(list(events))
            self.events.extend(events)
            self._stored.notify_all()

    async def received(self, count: int) -> list[Event]:
        """Every event so far, once there are at least `count`."""
        async with asyncio.timeout(PATIENCE_S), self._stored:
            await self._stored.wait_for(lambda: len(self.events) >= count)
        return list(self.events)


@asynccontextmanager
async def receiving(
    adapter: BotAdapter[Any], intake: MemoryIntake | None = None
) -> AsyncIterator[MemoryIntake]:
    """Run a started adapter for the length of the block."""
    intake = intake or MemoryIntake()
    task = asyncio.create_task(adapter.run(intake))
    try:
        yield intake
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
