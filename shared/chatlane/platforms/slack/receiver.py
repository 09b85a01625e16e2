"""Reads Socket Mode's envelopes and conversations' histories for the `Feed`."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from cachetools import LRUCache

from chatlane.adapter import AdapterState, Intake
from chatlane.messages import Joined
from chatlane.platforms.calls import CallError
from chatlane.platforms.cursors import Cursors
from chatlane.platforms.decoding import decoded
from chatlane.platforms.feed import Feed, Received, look_up
from chatlane.platforms.slack import events
from chatlane.platforms.slack.aiming import Aiming, where_to_type
from chatlane.platforms.slack.api import Api
from chatlane.platforms.slack.connection import Delivered, listen
from chatlane.platforms.slack.directory import Directory
from chatlane.platforms.slack.ids import Address, position_at, position_of, qualified, ts_of
from chatlane.platforms.slack.schema import MemberJoined, Message, Press, SlashCommand
from chatlane.secrets import Secret

NOT_HERE = "I am not in this conversation. Invite me to it, or send me a direct message."
_EVERY_CONVERSATION = "*"
"""Caught up like a chat. Its history is the list of conversations to read."""


class Arrival(NamedTuple):
    delivered: Delivered
    message: Message | None


class Receiver:
    def __init__(self, api: Api, state: AdapterState, me: str, intake: Intake) -> None:
        self._api, self._me = api, me
        self._cursors = Cursors(state, me, position_at)
        self._feed = Feed(intake, self._cursors, self)
        self._directory = Directory(api)
        self._aiming = Aiming(state, intake.commands)
        self._notices: LRUCache[str, asyncio.Task[Any]] = LRUCache(maxsize=1000)

    async def run(self, app_token: Secret) -> None:
        try:
            await self._feed.run(partial(listen, self._api, app_token, self._put))
        finally:
            self._directory.close()
            for notice in self._notices.values():
                notice.cancel()

    async def read(self, arrival: Arrival) -> Received:
        (delivered, message), received = arrival, Received()
        payload = delivered.envelope.payload
        match delivered.envelope.type:
            case "hello":
                self._cursors.note_gap()
                self._cursors.suspect(_EVERY_CONVERSATION, self._cursors.gap)
            case "events_api" if message and message.channel:
                received = await self._message(message, message.channel)
            case "events_api":
                received.event = _joined(payload.get("event", {}), self._me)
            case "slash_commands" if command := decoded(payload, SlashCommand):
                if await look_up(self._is_member(command.channel_id)) is False:
                    return Received(confirm=partial(delivered.acknowledge, NOT_HERE))
                typed = events.from_command(command, self._me)
                self._aiming.note_question(typed)
                received.event = await self._aiming.aimed(typed)
                if received.event is None:
                    return Received(confirm=partial(delivered.acknowledge, where_to_type(typed)))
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
        # A thread always comes with its first message.
        later = [message for message in page if message and position_of(message.ts) > after]
        for message in later:
            self._directory.ask(*self._details_for(message, conversation))
        missed = []
        for message in sorted(later, key=lambda message: position_of(message.ts)):
            if message.latest_reply:
                self._cursors.suspect(Address(conversation, message.ts).channel, after)
            missed.append(await self._message(message, conversation))
        return missed, False

    async def _put(self, delivered: Delivered) -> None:
        """The feed reads in order, so a look-up that began only then would delay all behind it."""
        message = _message_in(delivered.envelope.payload.get("event"))
        if message and message.channel:
            self._directory.ask(*self._details_for(message, message.channel))
        await self._feed.put(Arrival(delivered, message))

    def _details_for(self, message: Message, conversation: str) -> tuple[list[str], Address | None]:
        """The users whose names it needs, and its thread if it needs the first message."""
        address, me = Address(conversation, message.thread), self._me
        if not events.is_from_a_person(message, me):
            return [], None
        users = [user for user in events.USER_MENTION.findall(message.text) if user != me]
        if not address.is_direct:  # The model is told who speaks only in a group.
            users.insert(0, message.user)
        addressed = address.is_direct or f"<@{me}" in message.text or message.parent_user_id == me
        return users, address if address.thread and addressed else None

    async def _message(self, message: Message, conversation: str) -> Received:
        address, me = Address(conversation, message.thread), self._me
        received = Received(None, address.channel, position_of(message.ts))
        if not events.is_from_a_person(message, me):
            return received
        users, thread = self._details_for(message, conversation)
        await self._directory.learn(users, thread)
        root = await self._root_to_quote(thread) if thread else None
        event = events.from_message(message, conversation, me, self._directory.names, root)
        if event.channel != address.channel:
            self._cursors.follow(event.channel, received.position)
        self._aiming.note_question(event)
        received.event = event if address.thread else await self._aiming.aimed(event)
        # A mention arrives twice, as `message` and as `app_mention`.
        if received.event is None and event.event_id not in self._notices:
            notice = {"channel": conversation, "user": message.user, "text": where_to_type(event)}
            call = look_up(self._api.call("chat.postEphemeral", **notice))
            self._notices[event.event_id] = asyncio.create_task(call)
        return received

    async def _root_to_quote(self, thread: Address) -> Message | None:
        """A thread's first message, unless it is in the thread's history as the first turn."""
        root = self._directory.root_of(thread)
        if root and not thread.is_direct:
            if f"<@{self._me}" in root.text:
                return None
            await self._directory.learn([root.user] if root.user else [])
        return root

    async def _is_member(self, conversation: str) -> bool:
        """A slash command can be typed anywhere, even in two other people's direct chat."""
        try:
            found = (await self._api.call("conversations.info", channel=conversation))["channel"]
        except CallError as error:
            if error.code == "channel_not_found":
                return False
            raise
        return bool(found.get("is_member", True))


def _message_in(event: Any) -> Message | None:
    match event:
        case {"type": "app_mention", "edited": _}:
            return None
        case {"type": "message" | "app_mention"}:
            return decoded(event, Message)
    return None


def _joined(event: dict[str, Any], me: str) -> Joined | None:
    """Where Slack names no inviter, the channel itself is named."""
    joined = decoded(event, MemberJoined) if event.get("type") == "member_joined_channel" else None
    if not joined or joined.user != me:
        return None
    room, by = qualified(joined.channel), qualified(joined.inviter or joined.channel)
    event_id = qualified(me, "joined", joined.channel, joined.event_ts)
    return Joined(channel=room, event_id=event_id, room=room, by=by)
