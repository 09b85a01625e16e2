"""The core as an adapter sees it, in memory."""

import asyncio
from contextlib import asynccontextmanager, suppress

from chatlane.adapter import CommandInfo

PATIENCE_S = 30


class MemoryState:
    def __init__(self):
        self.values = {}
        self.reads = 0

    async def get(self, name):
        self.reads += 1
        return self.values.get(name)

    async def set(self, name, value):
        self.values[name] = value


class MemoryIntake:
    """Keeps every event, repeats included. Clear `available` to play a Redis outage."""

    commands = (CommandInfo("help", "What I can do"), CommandInfo("stop", "Stop the answer"))

    def __init__(self):
        self.events = []
        self.batches = []
        self.offered = asyncio.Event()
        self.available = asyncio.Event()
        self.available.set()
        self._stored = asyncio.Condition()

    async def accept(self, events):
        self.offered.set()
        await self.available.wait()
        async with self._stored:
            self.batches.append(list(events))
            self.events.extend(events)
            self._stored.notify_all()

    async def received(self, count):
        """Every event so far, once there are at least `count`."""
        async with asyncio.timeout(PATIENCE_S), self._stored:
            await self._stored.wait_for(lambda: len(self.events) >= count)
        return list(self.events)


@asynccontextmanager
async def receiving(adapter, intake=None):
    """Run a started adapter for the length of the block."""
    intake = intake or MemoryIntake()
    task = asyncio.create_task(adapter.run(intake))
    try:
        yield intake
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
