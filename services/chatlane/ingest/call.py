"""One message that ingest answers itself, and what it takes to do so."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from chatlane.adapter import BotAdapter, CommandInfo
from chatlane.broker.admission import Admission, Role
from chatlane.broker.database import Database
from chatlane.broker.outbox import notify
from chatlane.messages import Button, InboundMessage, Reply
from chatlane.settings import Settings
from chatlane.store.access import Access


@dataclass(frozen=True)
class Desk:
    """What one platform's commands work with."""

    database: Database
    settings: Settings
    adapter: BotAdapter[Any]
    admission: Admission
    access: Access
    menu: Sequence[CommandInfo]


@dataclass(frozen=True)
class Call:
    desk: Desk
    message: InboundMessage
    role: Role | None
    """None for a stranger."""
    arguments: str = ""

    @property
    def is_open(self) -> bool:
        return self.desk.settings.access == "open"

    @property
    def is_operator(self) -> bool:
        """May see and change how the bot is run. An open bot keeps that for its owners."""
        return self.role == "owner" or (self.role == "member" and not self.is_open)

    async def refuses_non_operator(self, command: str) -> bool:
        if not self.is_operator:
            who = "an owner" if self.is_open else "an owner or a paired user"
            await self.say(f"Only {who} can use {command}.")
        return not self.is_operator

    def reply(self, text: str, buttons: Sequence[Button] = ()) -> Reply:
        return Reply(text, reply_to=self.message.message_id, buttons=tuple(buttons))

    async def say(
        self,
        text: str,
        *,
        buttons: Sequence[Button] = (),
        topic: str | None = None,
        quiet_s: int = 0,
        refusal: str | None = None,
    ) -> None:
        """Answer once, however often the platform delivers the message.

        With a `topic`, this user hears nothing more on it in this chat for `quiet_s`.
        """
        message = self.message
        await notify(
            self.desk.database,
            message.channel,
            self.reply(text, buttons),
            event_id=message.event_id,
            user=message.sender,
            anchor=message.is_group,
            topic=topic and f"{topic}:{message.sender}:{message.room or ''}",
            quiet_s=quiet_s,
            refusal=refusal,
        )


@dataclass(frozen=True)
class Command:
    """After a crash `run` may be called again for the same message, until it has replied."""

    name: str
    description: str
    run: Callable[[Call], Awaitable[None]]
