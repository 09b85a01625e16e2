"""Sorts what an adapter hands over into prompts, commands and things to pass over."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import structlog
from msgspec.structs import replace

from chatlane.adapter import BotAdapter, CommandInfo
from chatlane.db.database import Database
from chatlane.extension import Command, CommandContext, Notice, Registry
from chatlane.features.access.commands import START, on_joined
from chatlane.features.access.refusals import refusal
from chatlane.features.access.store import GENERATED_CODE, Access
from chatlane.hosting import Hosted, RefusedError
from chatlane.messages import Edited, Event, InboundMessage, Joined, Reply
from chatlane.pipeline.accept import InboxWriter, MessageKind, Verdict
from chatlane.pipeline.outbox import notify
from chatlane.settings import Settings

log = structlog.get_logger()

COMMAND = re.compile(r"\s*/(\w+)(?:\s+|$)")
ANSWERED_BY_WORKERS = ("approve", "deny")
UNGUESSABLE_CHARS = 12
COULD_BE_A_CODE = re.compile(r"[\w-]{1,64}")


async def _cannot_read(context: CommandContext) -> Notice:
    what = context.message.unreadable
    text = f"I cannot read {what}. Please send text." if what else "Yes? Write your question."
    return Notice(text, topic=context.message.bundle, quiet_s=60)


NO_CONTENT = Command("", "", _cannot_read)


class Route(NamedTuple):
    """A message, and the command that answers it if it needs no turn."""

    message: InboundMessage
    command: Command | None = None
    arguments: str = ""

    @property
    def kind(self) -> MessageKind:
        return "command" if self.command else "prompt" if self.message.addressed else "remark"


class MessageRouter:
    """One platform's `Intake`. It stores prompts for the workers, and runs commands itself."""

    def __init__(
        self, database: Database, settings: Settings, adapter: BotAdapter[Any], registry: Registry
    ) -> None:
        self._database = database
        self._settings = settings
        self._adapter = adapter
        self._registry = registry
        self._inbox = InboxWriter(database, settings)
        self._access = Access(database)

    @property
    def commands(self) -> Sequence[CommandInfo]:
        return self._registry.menu

    async def accept(self, events: Sequence[Event]) -> None:
        # Prompts go to Redis in one call. Anything else ends the batch, because it may change
        # what happens to the messages after it.
        batch: list[Route] = []
        for event in events:
            if isinstance(event, Edited):
                first_id = event.message.event_id
                edit = replace(
                    event.message, event_id=event.event_id, edit_of=first_id, bundle=first_id
                )
                # Editing runs no command, and changes no remark.
                if (route := self._route(edit)).kind == "prompt":
                    batch.append(route)
            elif isinstance(event, Joined):
                await self._flush(batch)
                await self._join(event)
            elif (route := self._route(event)).command:
                batch.append(route)
                await self._flush(batch)
            elif route.message.addressed or (event.text and event.is_group):
                batch.append(route)
        await self._flush(batch)

    def _route(self, message: InboundMessage) -> Route:
        text = message.text
        named = COMMAND.match(text) if message.forwarded_from is None else None
        if named and (command := self._registry.commands.get(named[1].lower())):
            return Route(message, command, text[named.end() :].strip())
        if named and named[1].lower() in ANSWERED_BY_WORKERS:
            return Route(replace(message, addressed=True))
        if not message.addressed:
            return Route(message)
        if named and named[1].lower() == "ask":
            # Where a platform hides mentions from bots, a command still gets through.
            message = replace(message, text=(text := text[named.end() :]))
        # A code that was copied from a terminal may be pasted in code style.
        if self._is_pairing_code(code := text.strip().strip("`").strip()):
            return Route(message, START, code)
        if not (text.strip() or message.attachments or (message.quote and not message.unreadable)):
            return Route(message, NO_CONTENT)
        return Route(message)

    def _is_pairing_code(self, text: str) -> bool:
        chosen = self._settings.pairing_code.lower()
        # An open bot cannot count wrong guesses, since any word may be a question.
        is_guessable = self._settings.access == "open" and len(chosen) < UNGUESSABLE_CHARS
        is_chosen = chosen and text.lower() == chosen and not is_guessable
        return bool(is_chosen or GENERATED_CODE.fullmatch(text))

    async def _join(self, event: Joined) -> None:
        if greeting := await on_joined(self._access, self._adapter, event):
            reply = Reply(greeting)
            await notify(
                self._database, event.channel, reply, event_id=event.event_id, user=event.by
            )

    async def _flush(self, batch: list[Route]) -> None:
        """Deal with the batch, and empty it."""
        if not batch:
            return
        verdicts = await self._inbox.accept([(route.message, route.kind) for route in batch])
        for route, verdict in zip(batch, verdicts, strict=True):
            message = route.message
            if verdict.entry:
                log.info(
                    "Accepted", channel=message.channel, turn=verdict.entry, id=message.event_id
                )
            elif notice := await self._respond(route, verdict):
                await self._send(message, Notice(notice) if isinstance(notice, str) else notice)
        batch.clear()

    async def _respond(self, route: Route, verdict: Verdict) -> str | Notice | None:
        """What to tell the writer of a message that gets no turn."""
        message, command, settings = route.message, route.command, self._settings
        context = CommandContext(
            self._database,
            settings,
            self._adapter,
            self.commands,
            message,
            verdict.role,
            route.arguments,
        )
        is_stranger = verdict.outcome == "stranger"
        if command and (verdict.outcome == "accepted" or (is_stranger and command.for_strangers)):
            if command.operators_only and not context.is_operator:
                who = "an owner" if settings.access == "open" else "an owner or a paired user"
                return f"Only {who} can use /{command.name}."
            return await command.run(context)
        if command and command.for_blocked and verdict.outcome == "blocked":
            await command.run(context)
        if not message.addressed:
            return None
        # A code that the operator chose can look like any word, so every word is a guess.
        if (
            is_stranger
            and settings.pairing_code
            and COULD_BE_A_CODE.fullmatch(message.text.strip())
        ):
            await self._access.redeem("", message)
        return refusal(context, verdict.outcome)

    async def _send(self, message: InboundMessage, notice: Notice) -> None:
        if notice.refusal and isinstance(self._adapter, Hosted):
            raise RefusedError(notice.refusal, notice.text)
        await notify(
            self._database,
            message.channel,
            Reply(notice.text, reply_to=message.message_id, buttons=tuple(notice.buttons)),
            event_id=message.event_id,
            user=message.sender,
            anchor=message.is_group,
            topic=notice.topic and f"{notice.topic}:{message.sender}:{message.room or ''}",
            quiet_s=notice.quiet_s,
            refusal=notice.refusal,
        )
