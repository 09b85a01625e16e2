import html
import itertools
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import WSMsgType, web

from chatlane.testing import RETRY_AFTER_S
from tests.fakes.discord_slack import LoopbackPlatform
from tests.fakes.slack import blocks
from tests.fakes.slack.web_api import WebApi, problem
from tests.waiting import eventually

TOKEN, WRONG_TOKEN = "xoxb-fake-right-bot-token", "xoxb-fake-wrong-bot-token"
APP_TOKEN = "xapp-fake-right-app-token"


@dataclass(eq=False)
class Conversation:
    id: str
    has_bot: bool = True
    name: str = "Team"
    is_private: bool = False
    messages: dict = field(default_factory=dict)
    sent: dict = field(default_factory=dict)
    """The options and the files behind each of the bot's messages."""
    statuses: dict = field(default_factory=dict)


class Chat(NamedTuple):
    conversation: Conversation
    thread: str | None = None


class FakeSlack(LoopbackPlatform):
    platform = "slack"
    # A thread is Slack's only kind of reply.
    features = LoopbackPlatform.features - {"quotes", "deduplication"}
    # Slack limits a message's blocks, which `blocks` checks. This is a chunk and its small print.
    max_chars, chunk_chars = 4200, 4000
    faulty_calls = (
        "chat.postMessage",
        "chat.update",
        "chat.startStream",
        "assistant.threads.setStatus",
        "download",
    )
    secrets = (TOKEN, WRONG_TOKEN, APP_TOKEN)
    send_call, delete_call = "chat.postMessage", "chat.delete"
    history_call = "conversations.history"
    me = "U0BOT"

    def __init__(self):
        super().__init__()
        self.token, self.app_token = TOKEN, APP_TOKEN
        self.wrong_credentials = {"SLACK_BOT_TOKEN": WRONG_TOKEN}
        self.mention_events = ("message", "app_mention")
        self.may_read_files = True
        self.conversations, self.names, self.files = {}, {}, {}
        self.unacknowledged, self.acknowledgements = {}, []
        self.connections = 0
        self.api = WebApi(self)
        self._numbers, self._last_ts = itertools.count(1), 0

    @property
    def settings(self):
        return {
            "SLACK_BOT_TOKEN": TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.url}/api/",
            "SLACK_RATE_LIMIT": "0",
        }

    def routes(self):
        return [
            web.post("/api/{method}", self.api.handle),
            web.post("/upload/{file}", self.api.upload),
            web.get("/files/{file}", self._download),
            web.get("/link", self._socket),
        ]

    def response_for(self, failure):
        match failure:
            case "rate_limited":
                return problem("ratelimited", 429, {"Retry-After": str(RETRY_AFTER_S)})
            case "forbidden":
                return problem("is_archived")
            case "revoked":
                return problem("invalid_auth")
        return web.Response(status=503, text="<html>Server error</html>", content_type="text/html")

    async def connected(self):
        await eventually(lambda: self.sockets)

    def forget_events(self):
        """As after the last retry: only the history is left."""
        self.unacknowledged.clear()

    def user(self, name):
        self.names[user := f"U{name.upper()}"] = name
        return user

    def id_of(self, name):
        return f"slack:{self.user(name)}"

    def private_chat(self, user):
        return self._chat(f"D{user.upper()}")

    def group(self):
        return self._chat(f"C{next(self._numbers):05}")

    def thread(self, group, text="A topic"):
        root = self.store(group.conversation, None, user=self.user("Eve"), text=text)
        return Chat(group.conversation, root["ts"])

    def thread_under(self, chat, message):
        return Chat(chat.conversation, message)

    async def add_bot(self, group, by):
        joined = {"user": self.me, "channel": group.conversation.id, "event_ts": self._new_ts()}
        inviter = {"inviter": self.user(by)} if by else {}
        await self.event({"type": "member_joined_channel", **joined, **inviter})

    async def say(self, chat, post, **fields):
        text, user = html.escape(post.text, quote=False), self.user(post.user)
        if text.startswith("/") and not post.mention:
            assert chat.thread is None, "An app's slash command does not work in a thread."
            command = {"command": "/chatlane", "text": text[1:], "trigger_id": self._new_ts()}
            where = {"channel_id": chat.conversation.id, "user_id": user, "user_name": post.user}
            await self.deliver("slash_commands", command | where)
            return command["trigger_id"]
        message = {"user": user, "text": f"<@{self.me}> " * post.mention + text}
        if post.by_bot:
            message["bot_id"] = "B0OTHER"
        if post.file:
            message |= {"subtype": "file_share", "files": [self.upload(post.file)]}
        message = self.store(chat.conversation, chat.thread, **message | fields)
        await self.announce(chat.conversation, message)
        return message["ts"]

    def store(self, conversation, thread, **fields):
        message = {"type": "message", "ts": self._new_ts(), **fields}
        if thread:
            root = conversation.messages[thread]
            root |= {"thread_ts": thread, "latest_reply": message["ts"]}
            message |= {"thread_ts": thread, "parent_user_id": root.get("user")}
        conversation.messages[message["ts"]] = message
        return message

    async def announce(self, conversation, message):
        is_mention = f"<@{self.me}>" in str(message["text"]) and conversation.id.startswith("C")
        for kind in self.mention_events if is_mention else ("message",):
            await self.event(message | {"type": kind, "channel": conversation.id})

    async def event(self, event):
        await self.deliver("events_api", {"type": "event_callback", "event": event})

    async def deliver(self, kind, payload):
        envelope = {"type": kind, "envelope_id": str(uuid.uuid4()), "payload": payload}
        self.unacknowledged[envelope["envelope_id"]] = envelope
        await self.push(envelope)

    async def push(self, frame):
        if self.sockets:
            with suppress(ConnectionError):
                await self.sockets[-1].send_json(frame)

    async def edit(self, chat, message, text):
        before = dict(changed := chat.conversation.messages[message])
        changed |= {"text": text, "edited": {"user": changed["user"], "ts": self._new_ts()}}
        event = {"type": "message", "subtype": "message_changed", "ts": self._new_ts()}
        versions = {"message": changed, "previous_message": before}
        await self.event(event | versions | {"channel": chat.conversation.id})

    async def redeliver(self, chat, message):
        await self.announce(chat.conversation, chat.conversation.messages[message])

    async def press(self, chat, message, label, user):
        pressed = chat.conversation.messages[message.id]
        (button,) = [
            b for b in blocks.elements_of(pressed, "actions") if b["text"]["text"] == label
        ]
        payload = {
            "type": "block_actions",
            "user": {"id": self.user(user), "name": user},
            "channel": {"id": chat.conversation.id},
            "message": pressed,
            "actions": [button | {"action_ts": self._new_ts()}],
        }
        await self.deliver("interactive", payload)

    def upload(self, file, **fields):
        number = f"F{next(self._numbers):05}"
        facts = {"id": number, "name": file.name, "mimetype": file.mime, "size": len(file.data)}
        facts |= {"url_private_download": f"{self.url}/files/{number}", **fields}
        self.files[number] = (facts, file)
        return facts

    def shown(self, chat):
        """A conversation shows its threads too."""
        messages, sent = chat.conversation.messages, chat.conversation.sent
        return [
            blocks.shown(message, *sent[ts])
            for ts, message in messages.items()
            if ts in sent and chat.thread in (None, message.get("thread_ts"))
        ]

    def is_working(self, chat):
        has_preview = any("Stop" in shown.buttons for shown in self.shown(chat))
        return has_preview or any(chat.conversation.statuses.values())

    def _chat(self, name):
        return Chat(self.conversations.setdefault(name, Conversation(name)))

    def _new_ts(self):
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        return f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"

    async def _socket(self, request):
        if request.query["ticket"] not in self.api.tickets or len(self.sockets) >= 10:
            raise web.HTTPUnauthorized
        self.api.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            for envelope in list(self.unacknowledged.values()):
                if envelope["type"] == "events_api":  # Commands and presses are never retried.
                    await self.push(envelope | {"retry_attempt": 1, "retry_reason": "timeout"})
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self.acknowledgements.append(response := message.json())
                    self.unacknowledged.pop(response["envelope_id"], None)
        finally:
            self.sockets.remove(socket)
        return socket

    async def _download(self, request):
        async def carry_out():
            authorised = request.headers.get("Authorization") == f"Bearer {self.token}"
            if not (authorised and self.may_read_files):
                return web.Response(text="<html>Sign in to Acme</html>", content_type="text/html")
            _, file = self.files[request.match_info["file"]]
            return web.Response(body=file.data, content_type=file.mime)

        return await self.perform(request, "download", carry_out)
