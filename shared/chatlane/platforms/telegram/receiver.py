"""Takes raw updates, however they arrived, to the core."""

import asyncio
from collections.abc import Sequence
from typing import Any

import structlog

from chatlane.adapter import Intake
from chatlane.messages import Event, InboundMessage
from chatlane.platforms.bundles import Bundler, Piece
from chatlane.platforms.calls import until_it_works
from chatlane.platforms.decoding import decoded
from chatlane.platforms.errands import Errands
from chatlane.platforms.telegram.api import Api
from chatlane.platforms.telegram.events import EventReader
from chatlane.platforms.telegram.ids import Aliases
from chatlane.platforms.telegram.schema import Update, User
from chatlane.text import utf16_length

# Apps cut at a paragraph or a word in the second half of Telegram's 4,096 characters.
LONG_TEXT = 2000

log = structlog.get_logger()
never_giving_up = until_it_works("Receiving from Telegram", on=Exception, longest_wait_s=10)


def update_id_of(raw: Any) -> int | None:
    number = raw.get("update_id") if isinstance(raw, dict) else None
    return int(str(number)) if str(number).isdecimal() else None


def _as_piece(event: Event, update: Update) -> Piece | Event:
    if not ((message := update.message) and isinstance(event, InboundMessage)):
        return event
    is_long = utf16_length(message.text) >= LONG_TEXT
    return Piece(event, message.message_id, message.media_group_id, is_long)


class Receiver:
    """Stores a batch of updates, for polling and the webhook alike."""

    def __init__(self, api: Api, aliases: Aliases, me: User, intake: Intake) -> None:
        self._api, self._aliases, self._intake = api, aliases, intake
        self._reader = EventReader(me)
        self._bundler = Bundler()
        self._errands = Errands()

    async def store(self, batch: Sequence[Any]) -> None:
        """Return once the core has the batch. If this raises, none of it may be confirmed."""
        updates = [u for raw in batch if (u := decoded(raw, Update, id=update_id_of(raw)))]
        homes = await self._homes(updates)
        found: list[Piece | Event] = []
        for update in updates:
            if (chat := update.chat) and (event := self._read(update, homes.get(chat.id, chat.id))):
                found.append(_as_piece(event, update))
        if found:
            await self._intake.accept(self._bundler.bundle(found))
        for update in updates:
            if update.callback_query:
                self._errand("answerCallbackQuery", callback_query_id=update.callback_query.id)

    def register_commands(self) -> None:
        menu = [{"command": c.name, "description": c.description} for c in self._intake.commands]
        self._errand("setMyCommands", commands=menu)

    def close(self) -> None:
        self._errands.cancel()

    async def _homes(self, updates: list[Update]) -> dict[int, int]:
        """The first id of each supergroup. Moves come first: they may be announced late."""
        for message in (update.message for update in updates if update.message):
            if message.migrate_to_chat_id:
                await self._aliases.record(message.chat.id, message.migrate_to_chat_id)
            elif message.migrate_from_chat_id:
                await self._aliases.record(message.migrate_from_chat_id, message.chat.id)
        chats = {chat.id for u in updates if (chat := u.chat) and chat.type == "supergroup"}
        homes = await asyncio.gather(*map(self._aliases.home_of, chats)) if chats else ()
        return dict(zip(chats, homes, strict=True))

    def _read(self, update: Update, home: int) -> Event | None:
        try:
            return self._reader.read(update, home)
        except RecursionError:
            log.warning("Skipped a Telegram update that is nested too deeply", chat=home)
        except Exception:
            # It would fail in the same way each time, and hold up every update behind it.
            log.exception("Skipped a Telegram update that could not be read", chat=home)
        return None

    def _errand(self, method: str, **params: Any) -> None:
        """A call that receiving neither waits for nor depends on."""
        self._errands.start(self._api.call(method, **params))
