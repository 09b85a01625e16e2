"""Work that nothing waits for, and the receipts that Slack and Discord want within 3 s."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import structlog

RECEIPT_AFTER_S = 2.0

log = structlog.get_logger()


class Errands:
    """Background tasks that end with their owner. A failure is only logged."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("A call in the background failed", reason=repr(error))


async def receipt_is_due(stored: asyncio.Event) -> None:
    """Return once a command is stored, or shortly before the platform would call it failed.

    Neither platform sends a command again, so a late receipt would save nothing.
    """
    with suppress(TimeoutError):
        async with asyncio.timeout(RECEIPT_AFTER_S):
            await stored.wait()
