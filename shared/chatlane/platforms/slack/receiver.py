"""Reads Socket Mode's envelopes and conversations' histories for the `Feed`."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from cachetools import LRUCache
from msgspec.structs import replace

from chatlane.adapter import AdapterState, Intake
from chatlane.messages import InboundMessage, Joined
from chatlane.platforms.calls import CallError
from chatlane.platforms.cursors import Cursors
from chatlane.platforms.decoding import decoded
from chatlane.platforms.feed import Feed, Received, look_up
from chatlane.platforms.slack import events
from chatlane.platforms.slack.api import Api
from chatlane.platforms.slack.connection import Delivered, listen
from chatlane.platforms.slack.directory import Directory
from chatlane.platforms.slack.ids import Address, position_at, position_of, qualified, ts_of
from chatlane.platforms.slack.schema import MemberJoined, Message, Press, SlashCommand
from chatlane.secrets import Secret

NOT_HERE = "I am not in this conversation. Invite me to it, or send me a direct message."
_EVERY_CONVERSATION = "*"
"""Caught up like a chat. Its history is the list of conversations to read."""
_STOP = re.compile(r"/stop\b", re.IGNORECASE)


class Receiver:
    def __init__(self, api: Api, state: AdapterState, me: str, intake: Intake) -> None:
        self._api, self._me, self._intake = api, me, intake
        self._cursors = Cursors(state, me, position_at)
        self._directory = Directory(api)
        self._last_asked: LRUCache[tuple[str | None, str], str] = LRUCache(maxsize=10_000)

    async def run(self, app_token: Secret) -> None:
        feed = Feed(self._intake, self._cursors, self)
        await feed.run(partial(listen, self._api, app_token, feed.put))

    async def read(self, delivered: Delivered) -> Received:
        payload, received = delivered.envelope.payload, Received()
        match delivered.envelope.type:
            case "hello":
                self._cursors.note_gap()
                self._cursors.suspect(_EVERY_CONVERSATION, self._cursors.gap)
            case "events_api":
                received = await self._event(payload.get("event", {}))
            case "slash_commands" if command := decoded(payload, SlashCommand):
                if await look_up(self._is_member(command.channel_id)) is False:
                    return Received(confirm=partial(delivered.acknowledge, NOT_HERE))
                received.event = self._aimed(events.from_command(command, self._me))
            case "interactive" if press := decoded(payload, Press):
                received.event = events.from_press(press, self._me)
        received.confirm = delivered.acknowledge
        return received

    async def history(self, chat: str, after: int) -> tuple[Sequence[Received], bool]:
        if chat == _EVERY_CONVERSATION:
            kinds = "im,mpim,private_channel,public_channel"
            async for found in self._api.items("users.conversations", "channels", types=kinds):
                self._cursors.suspect(Address(found["id"]).channel, after)
            return [], False
        conversation, thread = Address.parse(chat)
        method = "conversations.replies" if thread else "conversations.history"
        query = {"channel": conversation, "ts": thread, "oldest": ts_of(after)}
        page = [decoded(raw, Message) async for raw in self._api.items(method, "messages", **query)]
        missed = []
        for message in sorted(filter(None, page), key=lambda message: position_of(message.ts)):
            if position_of(message.ts) > after:  # A thread always comes with its first message.
                if message.latest_reply:
                    self._cursors.suspect(Address(conversation, message.ts).channel, after)
                missed.append(await self._message(message, conversation))
        return missed, False

    async def _event(self, event: dict[str, Any]) -> Received:
        match event.get("type"):
            case "app_mention" if "edited" in event:
                pass
            case "message" | "app_mention":
                if (message := decoded(event, Message)) and message.channel:
                    return await self._message(message, message.channel)
            case "member_joined_channel":
                joined = decoded(event, MemberJoined)
                if joined and joined.user == self._me and joined.inviter:
                    return Received(_joined(joined))
        return Received()

    async def _message(self, message: Message, conversation: str) -> Received:
        address, me = Address(conversation, message.thread), self._me
        received = Received(None, address.channel, position_of(message.ts))
        if not events.is_from_a_person(message, me):
            return received
        root = await self._root_to_quote(message, address)
        users = [user for user in events.USER_MENTION.findall(message.text) if user != me]
        if not address.is_direct:  # The model is told who speaks only in a group.
            users = [*filter(None, (message.user, root and root.user)), *users]
        await self._directory.learn(users)
        event = events.from_message(message, conversation, me, self._directory.names, root)
        if event.channel != address.channel:
            self._cursors.follow(event.channel, received.position)
        received.event = event if address.thread else self._aimed(event)
        if event.is_group and event.addressed and not event.text.startswith("/"):
            self._last_asked[event.room, event.sender] = event.channel
        return received

    async def _root_to_quote(self, message: Message, address: Address) -> Message | None:
        """A thread's first message, unless it is in the thread's history as the first turn."""
        me = self._me
        addressed = address.is_direct or f"<@{me}" in message.text or message.parent_user_id == me
        root = await self._directory.root_of(address) if address.thread and addressed else None
        was_a_turn = root and not address.is_direct and f"<@{me}" in root.text
        return None if was_a_turn else root

    def _aimed(self, message: InboundMessage) -> InboundMessage:
        """Answers are written in threads, so a /stop outside one means the user's latest."""
        thread = self._last_asked.get((message.room, message.sender))
        return replace(message, channel=thread) if thread and _STOP.match(message.text) else message

    async def _is_member(self, conversation: str) -> bool:
        """A slash command can be typed anywhere, even in two other people's direct chat."""
        try:
            found = (await self._api.call("conversations.info", channel=conversation))["channel"]
        except CallError as error:
            if error.code == "channel_not_found":
                return False
            raise
        return bool(found.get("is_member", True))


def _joined(event: MemberJoined) -> Joined:
    room = qualified(event.channel)
    event_id = qualified(event.user, "joined", event.channel, event.event_ts)
    return Joined(channel=room, event_id=event_id, room=room, by=qualified(event.inviter))
