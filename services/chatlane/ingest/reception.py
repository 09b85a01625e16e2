"""Sorts what an adapter hands over into prompts, commands and things to pass over."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import structlog
from msgspec.structs import replace

from chatlane.adapter import BotAdapter, CommandInfo
from chatlane.broker.admission import Admission, Arrival, Verdict
from chatlane.broker.database import Database
from chatlane.ingest.call import Call, Command, Desk
from chatlane.ingest.commands import COMMANDS, MENU
from chatlane.ingest.commands.forget import FORGET
from chatlane.ingest.commands.start import START
from chatlane.ingest.groups import on_joined
from chatlane.ingest.refusals import turn_away
from chatlane.messages import Edited, Event, InboundMessage, Joined
from chatlane.settings import Settings
from chatlane.store.access import GENERATED_CODE, Access
from chatlane.store.erasure import is_known
from chatlane.store.talk import Remark

log = structlog.get_logger()

COMMAND = re.compile(r"\s*/(\w+)(?:\s+|$)")
ANSWERED_BY_WORKERS = ("approve", "deny")
UNGUESSABLE_CHARS = 12
COULD_BE_A_CODE = re.compile(r"[\w-]{1,64}")


async def _cannot_read(call: Call) -> None:
    what = call.message.unreadable
    text = f"I cannot read {what}. Please send text." if what else "Yes? Write your question."
    await call.say(text, topic=call.message.bundle, quiet_s=60)


NO_CONTENT = Command("", "", _cannot_read)


class Sorted(NamedTuple):
    message: InboundMessage
    command: Command | None = None
    arguments: str = ""

    def arrival(self) -> Arrival:
        if self.command or self.message.addressed:
            return Arrival(self.message, is_prompt=self.command is None)
        return Arrival(self.message, is_prompt=False, remark=Remark.of(self.message))


class Reception:
    """One platform's `Intake`."""

    def __init__(self, database: Database, settings: Settings, adapter: BotAdapter[Any]) -> None:
        admission = Admission(database, settings)
        self._desk = Desk(database, settings, adapter, admission, Access(database), MENU)

    @property
    def commands(self) -> Sequence[CommandInfo]:
        return MENU

    async def accept(self, events: Sequence[Event]) -> None:
        # Prompts go to Redis in one call. Anything else ends the batch, because it may change
        # what happens to the messages after it.
        batch: list[Sorted] = []
        for event in events:
            if isinstance(event, Edited):
                continue
            if isinstance(event, Joined):
                await self._screen(batch)
                await on_joined(self._desk, event)
            elif (item := self._sort(event)).command:
                batch.append(item)
                await self._screen(batch)
            elif item.message.addressed or (event.text and event.is_group):
                batch.append(item)
        await self._screen(batch)

    def _sort(self, message: InboundMessage) -> Sorted:
        text = message.text
        named = COMMAND.match(text) if message.forwarded_from is None else None
        if named and (command := COMMANDS.get(named[1].lower())):
            return Sorted(message, command, text[named.end() :].strip())
        if named and named[1].lower() in ANSWERED_BY_WORKERS:
            return Sorted(replace(message, addressed=True))
        if not message.addressed:
            return Sorted(message)
        if named and named[1].lower() == "ask":
            # Where a platform hides mentions from bots, a command still gets through.
            message = replace(message, text=(text := text[named.end() :]))
        # A code that was copied from a terminal may be pasted in code style.
        if self._is_pairing_code(code := text.strip().strip("`").strip()):
            return Sorted(message, START, code)
        if not (text.strip() or message.attachments or (message.quote and not message.unreadable)):
            return Sorted(message, NO_CONTENT)
        return Sorted(message)

    def _is_pairing_code(self, text: str) -> bool:
        settings = self._desk.settings
        chosen = settings.pairing_code.lower()
        # An open bot cannot count wrong guesses, since any word may be a question.
        is_guessable = settings.access == "open" and len(chosen) < UNGUESSABLE_CHARS
        is_chosen = chosen and text.lower() == chosen and not is_guessable
        return bool(is_chosen or GENERATED_CODE.fullmatch(text))

    async def _screen(self, batch: list[Sorted]) -> None:
        """Deal with the batch, and empty it."""
        if not batch:
            return
        arrivals = [item.arrival() for item in batch]
        verdicts = await self._desk.admission.accept(arrivals)
        for item, verdict in zip(batch, verdicts, strict=True):
            if verdict.entry:
                event = item.message.event_id
                log.info("Accepted", channel=item.message.channel, turn=verdict.entry, id=event)
            else:
                await self._respond(item, verdict)
        batch.clear()

    async def _respond(self, item: Sorted, verdict: Verdict) -> None:
        message = item.message
        call = Call(self._desk, message, verdict.role, item.arguments)
        is_stranger = verdict.outcome == "stranger"
        if item.command and (
            verdict.outcome == "accepted" or (is_stranger and await self._open_to_strangers(item))
        ):
            await item.command.run(call)
        elif message.addressed:
            if is_stranger and self._desk.settings.pairing_code:
                await self._count_guess(message)
            await turn_away(call, verdict.outcome)

    async def _open_to_strangers(self, item: Sorted) -> bool:
        if item.command is FORGET:
            return await is_known(self._desk.database, item.message.sender)
        return item.command is START

    async def _count_guess(self, message: InboundMessage) -> None:
        """A code that the operator chose can look like any word, so every word is a guess."""
        if COULD_BE_A_CODE.fullmatch(message.text.strip()):
            await self._desk.access.redeem("", message)
