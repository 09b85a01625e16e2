"""Takes what a platform's socket delivers to the core: in order, in batches, and without gaps.

Gaps are read from each chat's history in the background. A chat that writes meanwhile is read
first, which keeps its order.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

import msgspec
import structlog

from chatlane.adapter import Intake
from chatlane.messages import Event, InboundMessage
from chatlane.platforms.bundles import Bundler, Piece
from chatlane.platforms.calls import CallError
from chatlane.platforms.cursors import Cursors

MOST_WAITING = 10_000
"""While Redis is down. Beyond it the socket is not read, and the rest is caught up later."""
BATCH = 200
LOOK_UP_TIMEOUT_S = 1.5
"""Both platforms want their confirmation within 3 s."""
HISTORY_TIMEOUT_S = 10.0
HISTORY_PAUSE_S = 2.0
IDLE_S = 0.25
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

    def can_spare(self, chat: str) -> bool:
        """Whether reading this history now leaves enough of the rate limit for new messages."""


async def look_up(call: Awaitable[T], seconds: float | None = None) -> T | None:
    """For a detail that a message can do without."""
    try:
        async with asyncio.timeout(seconds or LOOK_UP_TIMEOUT_S):
            return await call
    except Exception as error:  # An answer of an unforeseen shape must not cost the message either.
        log.warning("A look-up failed", reason=repr(error))
        return None


class Feed(Generic[Raw]):
    """A queue between a platform's socket and the core, which also fills the socket's gaps."""

    def __init__(self, intake: Intake, cursors: Cursors, source: Source[Raw]) -> None:
        self._intake, self._cursors, self._source = intake, cursors, source
        self._waiting: asyncio.Queue[Raw] = asyncio.Queue(MOST_WAITING)
        self._history_paused_until = 0.0
        self._reading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._bundler = Bundler()

    async def put(self, raw: Raw) -> None:
        await self._waiting.put(raw)

    async def run(self, *beside: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Until cancelled, or until one of the tasks `beside` it fails."""
        await self._cursors.load()
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in (self._hand_over, self._close_gaps, self._cursors.keep_saving, *beside):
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
        first = await waiting.get()
        return [first, *(waiting.get_nowait() for _ in range(min(waiting.qsize(), BATCH - 1)))]

    async def _close_gaps(self) -> None:
        while True:
            chat = next(filter(self._source.can_spare, await self._cursors.behind()), None)
            if chat is None or time.monotonic() < self._history_paused_until:
                await asyncio.sleep(IDLE_S)
            else:
                await self._read_history(chat)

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
        async with self._reading.setdefault(chat, asyncio.Lock()):
            if self._cursors.is_behind(chat) and time.monotonic() >= self._history_paused_until:
                await self._read_page(chat)

    async def _read_page(self, chat: str) -> None:
        start, gaps = self._cursors.start_of(chat), self._cursors.gaps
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
        except Exception:
            # Gaps are stored, so raising would make every later start fail on this one too.
            log.exception("Skipped a history that could not be read", chat=chat)
            self._cursors.put_back(chat, None)
            return
        await self._store(missed)
        # A gap that began meanwhile may hold messages that this page lacks.
        is_done = not has_more and gaps == self._cursors.gaps
        reached = max((item.position for item in missed), default=start)
        self._cursors.put_back(chat, None if is_done else reached)

    async def _store(self, batch: Sequence[Received]) -> None:
        pieces = [
            Piece(event, item.position)
            if item.chat and isinstance(event, InboundMessage)
            else event
            for item in batch
            if (event := item.event)
        ]
        if pieces:
            await self._intake.accept(self._bundler.bundle(pieces))
        for item in batch:
            if item.chat:
                addressed = isinstance(item.event, InboundMessage) and item.event.addressed
                self._cursors.advance(item.chat, item.position, follow=addressed)
            if item.confirm:
                await item.confirm()
