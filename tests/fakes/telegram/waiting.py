"""Awaiting a condition without polling."""

import asyncio

PATIENCE_S = 30


class Changes:
    def __init__(self):
        self._event = asyncio.Event()

    def notify(self):
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, condition, timeout=PATIENCE_S):
        """The first true value of `condition()`. Raises TimeoutError."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                await self._event.wait()
        return result
