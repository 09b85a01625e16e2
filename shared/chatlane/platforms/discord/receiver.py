"""Reads the gateway's events and channels' histories for the `Feed`."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import structlog
from cachetools import LRUCache

from chatlane.adapter import AdapterState, Intake
from chatlane.messages import Joined
from chatlane.platforms.calls import CallError, until_it_works
from chatlane.platforms.cursors import Cursors
from chatlane.platforms.decoding import decoded
from chatlane.platforms.discord import events
from chatlane.platforms.discord.api import Api
from chatlane.platforms.discord.gateway import Dispatch, Gateway, Session
from chatlane.platforms.discord.ids import Address, qualified, snowflake_at
from chatlane.platforms.discord.schema import Guild, Interaction, Message
from chatlane.platforms.feed import Feed, Received, look_up

PAGE = 100
_TEXT_CHANNEL = 0
_WITHOUT_MESSAGES = (4, 15, 16)  # a category, a forum, a media channel
_BOT_ADDED = 28
_MESSAGE_RESPONSE, _SILENT_RESPONSE, _ONLY_FOR_THE_USER = 4, 6, 1 << 6
_ARGUMENTS = {
    "type": 3,
    "name": "arguments",
    "description": "What follows the command, if anything",
}
_IN_SERVERS_AND_DMS = [0, 1]

log = structlog.get_logger()


class Receiver:
    def __init__(
        self, api: Api, state: AdapterState, me: str, application: str, intake: Intake
    ) -> None:
        self._api, self._me, self._application, self._intake = api, me, application, intake
        self._cursors = Cursors(state, me, snowflake_at)
        self._roles: LRUCache[str, str | None] = LRUCache(maxsize=2500)
        self._responses: set[asyncio.Task[Any]] = set()

    async def run(self, gateway: Gateway) -> None:
        feed = Feed(self._intake, self._cursors, self)
        try:
            await feed.run(
                lambda: gateway.listen(self._cursors.session, feed.put), self._register_commands
            )
        finally:
            for response in self._responses:
                response.cancel()

    async def read(self, dispatch: Dispatch) -> Received:
        received, interaction = Received(), None
        match dispatch.name:
            case "READY":
                self._cursors.note_gap()
            case "GUILD_CREATE" if guild := decoded(dispatch.data, Guild):
                received.event = await self._guild(guild, dispatch.session)
            case "MESSAGE_CREATE" if message := decoded(dispatch.data, Message):
                received = await self._message(message, message.guild_id)
            case "INTERACTION_CREATE" if interaction := decoded(dispatch.data, Interaction):
                received.event = events.from_interaction(interaction, self._me)
        received.confirm = partial(
            self._confirm, dispatch.session, interaction if received.event else None
        )
        return received

    async def history(self, chat: str, after: int) -> tuple[Sequence[Received], bool]:
        address = Address.parse(chat)
        query = {"after": after, "limit": PAGE}
        page = await self._api.call("GET", "/messages", address.id, params=query)
        messages = filter(None, (decoded(raw, Message) for raw in page))
        found = [await self._message(message, address.guild) for message in messages]
        return sorted(found, key=lambda item: item.position), bool(found) and len(page) == PAGE

    async def _message(self, message: Message, guild: str | None) -> Received:
        address = Address(guild, message.channel_id)
        role = await self._my_role(guild) if guild and "<@&" in message.content else None
        event = events.from_message(message, address, self._me, role)
        return Received(event, address.channel, int(message.id))

    async def _my_role(self, guild: str) -> str | None:
        """Discord gives a bot a role of the same name, which people often pick instead."""
        if guild not in self._roles and (
            roles := await look_up(self._api.call("GET", f"/guilds/{guild}/roles"))
        ):
            mine = (r["id"] for r in roles if r.get("tags", {}).get("bot_id") == self._me)
            self._roles[guild] = next(mine, None)
        return self._roles.get(guild)

    async def _guild(self, guild: Guild, session: Session) -> Joined | None:
        if guild.unavailable is None:
            return await self._joined(guild, session)
        gap = self._cursors.gap
        for channel in (*guild.channels, *guild.threads):
            if int(channel.last_message_id or 0) > gap and channel.type not in _WITHOUT_MESSAGES:
                self._cursors.suspect(Address(guild.id, channel.id).channel, gap)
        return None

    async def _joined(self, guild: Guild, session: Session) -> Joined:
        """Only the audit log says who added a bot. Without it, the server itself is named."""
        self._roles.pop(guild.id, None)
        path, query = f"/guilds/{guild.id}/audit-logs", {"action_type": _BOT_ADDED}
        audit = await look_up(self._api.call("GET", path, params=query))
        entries = audit["audit_log_entries"] if audit else ()
        entry = next((entry for entry in entries if entry["target_id"] == self._me), None)
        text_channels = (c.id for c in guild.channels if c.type == _TEXT_CHANNEL)
        channel = guild.system_channel_id or next(text_channels, guild.id)
        return Joined(
            channel=Address(guild.id, channel).channel,
            event_id=qualified(
                self._me, entry["id"] if entry else f"{session.id}-{session.sequence}"
            ),
            room=qualified(guild.id),
            by=qualified((entry and entry["user_id"]) or guild.id),
        )

    async def _confirm(self, session: Session, interaction: Interaction | None) -> None:
        self._cursors.session = msgspec.json.encode(session).decode()
        if interaction:
            task = asyncio.create_task(self._respond(interaction))
            self._responses.add(task)
            task.add_done_callback(self._responses.discard)

    async def _respond(self, interaction: Interaction) -> None:
        """Only a receipt. The answer goes through the outbox, like any other."""
        body: dict[str, Any] = {"type": _SILENT_RESPONSE}
        if interaction.type == events.SLASH_COMMAND:
            receipt = {"content": "Received.", "flags": _ONLY_FOR_THE_USER}
            body = {"type": _MESSAGE_RESPONSE, "data": receipt}
        path = f"/interactions/{interaction.id}/{interaction.token}/callback"
        try:
            await self._api.call("POST", path, json=body)
        except CallError as error:
            log.warning("Could not confirm a command to Discord", reason=str(error))

    async def _register_commands(self) -> None:
        menu = [
            {
                "name": command.name,
                "description": command.description[:100],
                "options": [_ARGUMENTS],
                "contexts": _IN_SERVERS_AND_DMS,
            }
            for command in self._intake.commands
        ]

        async def register() -> None:
            try:
                await self._api.call(
                    "PUT", f"/applications/{self._application}/commands", json=menu
                )
            except CallError as error:
                if error.may_pass:
                    raise
                log.error("Discord refused the slash commands", reason=str(error))

        await until_it_works("Registering Discord's slash commands")(register)
