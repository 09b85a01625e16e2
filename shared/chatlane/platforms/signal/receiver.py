"""Takes the daemon's events to the core.

The daemon tells Signal "received" before we see a message, so nothing can be left unconfirmed.
Instead we hang up when Redis is slow, which leaves later messages queued at Signal, and hold
what we have read until it is stored.
"""

import asyncio

import msgspec
import structlog

from chatlane.adapter import AdapterState, Intake
from chatlane.errors import SetupError
from chatlane.messages import InboundMessage
from chatlane.platforms.calls import CallError, until_it_works
from chatlane.platforms.signal.daemon import Daemon
from chatlane.platforms.signal.events import EventReader
from chatlane.platforms.signal.schema import Contact, Received

HANG_UP_AFTER_S = 2.0
PAUSE_S = 0.25
CURSOR = "cursor"
"""The id of the last stored event. From 0.14.9 the daemon resends later ones from its memory."""
FROM_THE_START = "0"

log = structlog.get_logger()
_decoder = msgspec.json.Decoder(Received)


class Receiver:
    def __init__(self, daemon: Daemon, state: AdapterState, me: Contact) -> None:
        self._daemon, self._state, self._me = daemon, state, me
        self._reader = EventReader(me)
        self._held: list[tuple[str, InboundMessage]] = []
        """Read but not yet stored, each with its event's id. It outlives a cancelled `run`."""
        self._news = asyncio.Event()

    async def run(self, intake: Intake) -> None:
        while True:
            await until_it_works("Receiving from signal-cli", longest_wait_s=10)(
                self._listen, intake
            )
            await asyncio.sleep(PAUSE_S)

    async def _listen(self, intake: Intake) -> None:
        """One connection. It opens only once Redis has answered."""
        await self._store(intake)
        if (cursor := await self._state.get(CURSOR)) is None:
            # What the daemon remembers from before this installation is not asked for now.
            await self._state.set(CURSOR, FROM_THE_START)
        reading = asyncio.create_task(self._read(cursor))
        reading.add_done_callback(lambda _: self._news.set())
        try:
            while self._held or not reading.done():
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
        if batch := list(self._held):
            await intake.accept([message for _, message in batch])
            del self._held[: len(batch)]
            if cursor := batch[-1][0]:
                await self._state.set(CURSOR, cursor)

    async def _read(self, cursor: str | None) -> None:
        was_open = False
        try:
            async with self._daemon.events(cursor) as events:
                was_open = True
                async for event_id, data in events:
                    if message := self._message_in(data):
                        self._held.append((event_id, message))
                        self._news.set()
        except CallError as error:
            if not was_open:
                raise
            log.warning("The connection to signal-cli ended", reason=str(error))

    def _message_in(self, data: bytes) -> InboundMessage | None:
        try:
            received = _decoder.decode(data)
        except (msgspec.DecodeError, UnicodeError) as error:
            log.warning("Skipped a malformed Signal event", reason=str(error))
            return None
        if received.account not in (None, self._me.number):
            raise SetupError(
                f"signal-cli serves {received.account}, not SIGNAL_ACCOUNT. "
                "Give the daemon's -a option and SIGNAL_ACCOUNT the same number."
            )
        if received.exception:
            log.warning(
                "signal-cli could not read a message",
                user=received.envelope.source_uuid,
                reason=received.exception.get("type"),
            )
        return self._reader.read(received.envelope)
