"""Takes the daemon's events to the core.

The daemon tells Signal "received" before we see a message, so nothing can be left unconfirmed.
Instead we hang up when Redis is slow, which leaves later messages queued at Signal, and hold
what we have read until it is stored. What the stream misses is read from the spool, if any.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

import structlog
from cachetools import LRUCache

from chatlane.adapter import AdapterState, Intake
from chatlane.errors import SetupError
from chatlane.messages import Event, Joined
from chatlane.platforms.calls import CallError, until_it_works
from chatlane.platforms.decoding import decoded_json
from chatlane.platforms.signal.daemon import Daemon
from chatlane.platforms.signal.events import EventReader
from chatlane.platforms.signal.failures import advice_for_unread
from chatlane.platforms.signal.groups import KnownGroups
from chatlane.platforms.signal.schema import Contact, Envelope, Received
from chatlane.platforms.signal.spool import Spool

HANG_UP_AFTER_S = 2.0
PAUSE_S = 0.25
SPOOL_EVERY_S = 2.0
CURSOR = "cursor"
"""The id of the last stored event. From 0.14.9 the daemon resends later ones from its memory."""
FROM_THE_START = "0"

log = structlog.get_logger()


class Receiver:
    """Listens to the daemon, and hands what it hears to the core in order."""

    def __init__(
        self, daemon: Daemon, state: AdapterState, me: Contact, spool: Spool | None
    ) -> None:
        self._daemon, self._state, self._me, self._spool = daemon, state, me, spool
        self._reader = EventReader(me)
        self._groups = KnownGroups(daemon, state)
        self._held: list[tuple[str, Envelope]] = []
        """Read but not yet stored, each with its event's id. It outlives a cancelled `run`."""
        self._stored: LRUCache[str, bool] = LRUCache(4096)
        """Spares Redis the second copy of each event, which the spool brings."""
        self._news = asyncio.Event()

    async def run(self, intake: Intake) -> None:
        while True:
            await until_it_works("Receiving from signal-cli", longest_wait_s=10)(
                self._listen, intake
            )
            await asyncio.sleep(PAUSE_S)

    async def _listen(self, intake: Intake) -> None:
        """One connection. It opens only once Redis has answered."""
        await self._groups.load()
        if self._spool:
            self._spool.rewind()
        await self._store(intake)
        if (cursor := await self._state.get(CURSOR)) is None:
            # What the daemon remembers from before this installation is not asked for now.
            await self._state.set(CURSOR, FROM_THE_START)
        reading = asyncio.create_task(self._read(cursor))
        reading.add_done_callback(lambda _: self._news.set())
        try:
            while self._held or not reading.done():
                with suppress(TimeoutError):
                    async with asyncio.timeout(SPOOL_EVERY_S if self._spool else None):
                        await self._news.wait()
                self._news.clear()
                hang_up = asyncio.get_running_loop().call_later(HANG_UP_AFTER_S, reading.cancel)
                await self._store(intake)
                hang_up.cancel()
        finally:
            reading.cancel()
        if reading.cancelled():
            log.warning("Stopped receiving from Signal for as long as Redis did not answer")
        else:
            reading.result()

    async def _store(self, intake: Intake) -> None:
        batch = list(self._held)
        while self._spool and (lines := await asyncio.to_thread(self._spool.read)):
            await self._hand_over(intake, filter(None, map(self._envelope_in, lines)))
            await asyncio.to_thread(self._spool.erase)
        if batch:
            await self._hand_over(intake, (envelope for _, envelope in batch))
            del self._held[: len(batch)]
            if cursor := batch[-1][0]:
                await self._state.set(CURSOR, cursor)

    async def _hand_over(self, intake: Intake, envelopes: Iterable[Envelope]) -> None:
        events: dict[str, Event] = {}
        for envelope in envelopes:
            for event in (await self._groups.joined(envelope), self._reader.read(envelope)):
                if event and event.event_id not in self._stored:
                    events.setdefault(event.event_id, event)
        if events:
            await intake.accept(list(events.values()))
            joined = [event.room for event in events.values() if isinstance(event, Joined)]
            await self._groups.note(joined)
            for room in joined:
                log.info("Added to a Signal group", group=room)
            self._stored.update(dict.fromkeys(events, True))

    async def _read(self, cursor: str | None) -> None:
        was_open = False
        try:
            async with self._daemon.events(cursor) as events:
                was_open = True
                async for event_id, data in events:
                    if envelope := self._envelope_in(data):
                        self._held.append((event_id, envelope))
                        self._news.set()
        except CallError as error:
            if not was_open:
                raise
            log.warning("The connection to signal-cli ended", reason=str(error))

    def _envelope_in(self, data: bytes) -> Envelope | None:
        """None for receipts, typing and whatever else holds no message."""
        try:
            received = decoded_json(data, Received)
        except ValueError as error:
            log.warning("Skipped a malformed Signal event", reason=type(error).__name__)
            return None
        if received is None:
            return None
        if received.account not in (None, self._me.number):
            raise SetupError(
                f"signal-cli serves {received.account}, not SIGNAL_ACCOUNT. "
                "Give the daemon's -a option and SIGNAL_ACCOUNT the same number."
            )
        envelope = received.envelope
        if received.exception:
            kind = str(received.exception.get("type"))
            advice = advice_for_unread(kind, envelope.source_uuid)
            log.warning(
                f"signal-cli could not read a message{advice}",
                user=envelope.source_uuid,
                reason=kind,
            )
        return envelope if envelope.data_message or envelope.edit_message else None
