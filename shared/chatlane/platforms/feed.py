"""Takes what a platform's socket delivers to the core: in order, in batches, and without gaps.

Gaps are read from each chat's history while nothing else waits. A chat that writes meanwhile
is read first, which keeps its order.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import structlog

from chatlane.adapter import Intake
from chatlane.messages import Event, InboundMessage
from chatlane.platforms.calls import CallError
from chatlane.platforms.cursors import Cursors

MOST_WAITING = 10_000
"""While Redis is down. Beyond it the socket is not read, and the rest is caught up later."""
BATCH = 200
LOOK_UP_TIMEOUT_S = 1.5
"""Both platforms want their confirmation within 3 s."""
HISTORY_TIMEOUT_S = 10.0
HISTORY_PAUSE_S = 2.0
LAST_SAVE_TIMEOUT_S = 1.0

Raw = TypeVar("Raw", contravariant=True)
T = TypeVar("T")

log = structlog.get_logger()


class Received(msgspec.Struct):
    event: Event | None = None
    chat: str = ""
    """For a message, the history that holds it at `position`."""
    position: int = 0
    confirm: Callable[[], Awaitable[None]] | None = None
    """Called once the core has the event. It must be quick, and not raise."""


class Source(Protocol[Raw]):
    async def read(self, raw: Raw) -> Received: ...

    async def history(self, chat: str, after: int) -> tuple[Sequence[Received], bool]:
        """The next messages, oldest first, and whether more follow. Raises `CallError`."""


async def look_up(call: Awaitable[T]) -> T | None:
    """For a detail that a message can do without."""
    try:
        async with asyncio.timeout(LOOK_UP_TIMEOUT_S):
            return await call
    except (CallError, TimeoutError, msgspec.ValidationError) as error:
        log.warning("A look-up failed", reason=repr(error))
        return None


class Feed(Generic[Raw]):
    def __init__(self, intake: Intake, cursors: Cursors, source: Source[Raw]) -> None:
        self._intake, self._cursors, self._source = intake, cursors, source
        self._waiting: asyncio.Queue[Raw] = asyncio.Queue(MOST_WAITING)
        self._history_paused_until = 0.0

    async def put(self, raw: Raw) -> None:
        await self._waiting.put(raw)

    async def run(self, *beside: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Until cancelled, or until one of the tasks `beside` it fails."""
        await self._cursors.load()
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in (self._hand_over, self._cursors.keep_saving, *beside):
                    tasks.create_task(work())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None  # The caller tells errors apart by their type.
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(LAST_SAVE_TIMEOUT_S):
                    await self._cursors.save()

    async def _hand_over(self) -> None:
        while True:
            batch = [await self._read(raw) for raw in await self._next_batch()]
            chats = {item.chat for item in batch if item.event}
            if behind := [chat for chat in chats if self._cursors.is_behind(chat)]:
                await asyncio.gather(*map(self._catch_up, behind))
            await self._store(batch)

    async def _next_batch(self) -> list[Raw]:
        waiting = self._waiting
        while waiting.empty():
            if (chat := self._cursors.next_behind()) is None:
                return [await waiting.get()]
            if (pause_s := self._history_paused_until - time.monotonic()) <= 0:
                await self._read_history(chat)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s):
                    return [await waiting.get()]
        return [waiting.get_nowait() for _ in range(min(waiting.qsize(), BATCH))]

    async def _read(self, raw: Raw) -> Received:
        try:
            return await self._source.read(raw)
        except Exception:
            # It would fail in the same way each time, and hold up everything behind it.
            log.exception("Skipped an event that could not be read")
            return Received()

    async def _catch_up(self, chat: str) -> None:
        """If the history is out of reach, new messages go ahead of the missed ones."""
        while self._cursors.is_behind(chat) and time.monotonic() >= self._history_paused_until:
            await self._read_history(chat)

    async def _read_history(self, chat: str) -> None:
        start = self._cursors.start_of(chat)
        try:
            async with asyncio.timeout(HISTORY_TIMEOUT_S):
                missed, has_more = await self._source.history(chat, start)
        except (CallError, TimeoutError) as cause:
            error = cause if isinstance(cause, CallError) else CallError.from_network(cause)
            log.warning("Cannot read missed messages", chat=chat, reason=str(error))
            if error.may_pass:
                self._history_paused_until = time.monotonic() + (error.wait_s or HISTORY_PAUSE_S)
            self._cursors.put_back(chat, start if error.may_pass else None)
            return
        except Exception:  # The debt is saved, so this would end every later run too.
            log.exception("Skipped a history that could not be read", chat=chat)
            self._cursors.put_back(chat, None)
            return
        await self._store(missed)
        self._cursors.put_back(chat, max(item.position for item in missed) if has_more else None)

    async def _store(self, batch: Sequence[Received]) -> None:
        if events := [item.event for item in batch if item.event]:
            await self._intake.accept(events)
        for item in batch:
            if item.chat:
                addressed = isinstance(item.event, InboundMessage) and item.event.addressed
                self._cursors.advance(item.chat, item.position, follow=addressed)
            if item.confirm:
                await item.confirm()
