import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import datetime

from aiohttp import web

from chatlane.testing import RETRY_AFTER_S, Shown
from tests.fakes.discord.gateway import Gateway
from tests.fakes.discord.markdown import displayed
from tests.fakes.discord.rest import Rest, problem
from tests.fakes.discord_slack import LoopbackPlatform
from tests.waiting import eventually

TOKEN = "MTAwMDAwMDAwMDAwMDAwMDAw.Gfake0.right-token-for-the-fake-discord"
WRONG_TOKEN = "MTAwMDAwMDAwMDAwMDAwMDAw.Gfake0.wrong-token-for-the-fake-discord"


@dataclass(eq=False)
class Chat:
    id: str
    guild: "Guild | None" = None
    type: int = 0
    messages: dict = field(default_factory=dict)
    sent: dict = field(default_factory=dict)
    """The request and the files behind each of the bot's messages."""
    saw_work: bool = False
    permissions: int = 274878008448
    """The bot's, as the invitation in the docs grants them."""


@dataclass
class Guild:
    id: str
    bot_role: str
    added_by: str | None = None
    """None if the bot may not read the audit log."""
    chats: list = field(default_factory=list)

    def as_json(self):
        listed = [
            {"id": c.id, "type": c.type, "last_message_id": next(reversed(c.messages), None)}
            for c in self.chats
        ]
        return {
            "id": self.id,
            "name": "Team",
            "system_channel_id": None,
            "channels": [chat for chat in listed if chat["type"] == 0],
            "threads": [chat for chat in listed if chat["type"] == 11],
        }


class FakeDiscord(LoopbackPlatform):
    platform = "discord"
    max_chars = chunk_chars = 2000
    faulty_calls = ("send", "typing", "edit", "download")
    secrets = (TOKEN, WRONG_TOKEN)
    send_call, delete_call, history_call = "send", "delete", "history"

    def __init__(self):
        super().__init__()
        self.token = TOKEN
        self.wrong_credentials = {"DISCORD_BOT_TOKEN": WRONG_TOKEN}
        self.grants_content = True
        self.sessions_left = 1000
        self.link_signature = "first"
        """Change it to let every link to a file expire."""
        self._last_id = 0
        self.me = {"id": self.new_id(), "username": "lane_bot", "bot": True}
        self.guilds, self.chats, self.interactions = [], {}, {}
        self._users, self._private, self._files = {}, {}, {}
        self.gateway, self.rest = Gateway(self), Rest(self)

    @property
    def settings(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "DISCORD_API_URL": f"{self.url}/api/v10",
            "DISCORD_GATEWAY_URL": f"{self.url.replace('http', 'ws')}/gateway",
            "DISCORD_RATE_LIMIT": "0",
        }

    def routes(self):
        return [
            *self.rest.routes(),
            web.get("/gateway", self.gateway.handle),
            web.get("/attachments/{file}", self._download),
        ]

    def response_for(self, failure):
        match failure:
            case "rate_limited":
                return problem(429, 0, "You are being rate limited.", retry_after=RETRY_AFTER_S)
            case "forbidden":
                return problem(403, 50007, "Cannot send messages to this user")
            case "revoked":
                return problem(401, 0, "401: Unauthorized")
        return web.Response(status=502, text="<html>Bad gateway</html>", content_type="text/html")

    async def connected(self):
        await eventually(lambda: self.gateway.is_connected)

    def forget_events(self):
        """As after a long absence: only the history is left."""
        self.gateway.sessions.clear()

    def new_id(self):
        now = (time.time_ns() // 10**6 - 1_420_070_400_000) << 22
        self._last_id = max(self._last_id, now) + 1
        return str(self._last_id)

    def user(self, name):
        user = {"id": self.new_id(), "username": name.lower(), "global_name": name}
        return self._users.setdefault(name, user)

    def id_of(self, name):
        return f"discord:{self.user(name)['id']}"

    def private_chat(self, user):
        return self._private.setdefault(user, self._new_chat(None, 1))

    def group(self):
        self.guilds.append(guild := Guild(self.new_id(), self.new_id()))
        return self._new_chat(guild, 0)

    def thread(self, group):
        return self._new_chat(group.guild, 11)

    async def add_bot(self, group, by):
        group.guild.added_by = by and self.user(by)["id"]
        await self.gateway.dispatch("GUILD_CREATE", group.guild.as_json())

    async def say(self, chat, post, **fields):
        name, _, arguments = post.text.partition(" ")
        if not post.mention and name in [f"/{command['name']}" for command in self.rest.commands]:
            options = [{"name": "arguments", "type": 3, "value": arguments}] if arguments else []
            return await self._interact(chat, post.user, 2, {"name": name[1:], "options": options})
        original = chat.messages.get(post.reply_to)
        mentions = [self.me] * post.mention + ([original["author"]] if original else [])
        message = {
            "content": f"<@{self.me['id']}> " * post.mention + post.text,
            "type": 19 if original else 0,
            "referenced_message": original,
            "mentions": mentions,
            "attachments": [self.upload(post.file)] if post.file else [],
        }
        author = self.user(post.user) | ({"bot": True} if post.by_bot else {})
        return (await self.publish(chat, author, **message | fields))["id"]

    async def publish(self, chat, author, **fields):
        message = {"id": self.new_id(), "channel_id": chat.id, "author": author, "type": 0}
        if chat.guild:
            message |= {"guild_id": chat.guild.id, "member": {"nick": None}}
        chat.messages[message["id"]] = message = message | fields
        await self.gateway.dispatch("MESSAGE_CREATE", message)
        return message

    async def edit(self, chat, message, text):
        chat.messages[message] |= {"content": text, "edited_timestamp": datetime.now().isoformat()}
        await self.gateway.dispatch("MESSAGE_UPDATE", chat.messages[message])

    async def redeliver(self, chat, message):
        await self.gateway.dispatch("MESSAGE_CREATE", chat.messages[message])

    async def press(self, chat, message, label, user):
        (button,) = [b for b in _buttons(chat.messages[message.id]) if b["label"] == label]
        await self._interact(chat, user, 3, {"custom_id": button["custom_id"], "component_type": 2})

    def upload(self, file):
        self._files[number := self.new_id()] = file.data
        return {
            "id": number,
            "url": f"{self.url}/attachments/{number}",
            "filename": file.name,
            "content_type": file.mime,
            "size": len(file.data),
        }

    def visible(self, message, has_content_intent):
        """A message as the bot gets it now."""
        concerns_bot = self.me in (message["author"], *message.get("mentions", ()))
        if "guild_id" in message and not (has_content_intent or concerns_bot):
            return message | {"content": "", "attachments": [], "embeds": [], "poll": None}
        original = message.get("referenced_message")
        original = original and self.visible(original, has_content_intent)
        return self._signed(message) | {"referenced_message": original}

    def shown(self, chat):
        return [
            self._shown(m, *chat.sent[id]) for id, m in chat.messages.items() if id in chat.sent
        ]

    def is_working(self, chat):
        return chat.saw_work

    def _signed(self, message):
        files = [
            file | {"url": f"{file['url']}?hm={self.link_signature}"}
            for file in message.get("attachments", ())
        ]
        return message | {"attachments": files}

    def _shown(self, message, request, files):
        content, original = message["content"], message["referenced_message"]
        text, styled = displayed(content)
        parses = request.get("allowed_mentions", {"parse": True}).get("parse")
        return Shown(
            text,
            message["id"],
            styled,
            reply_to=original and original["id"],
            buttons=[button["label"] for button in _buttons(message)],
            files=files,
            pings=bool(parses and re.search(r"@everyone|@here|<@", content)),
            previews=not request.get("flags", 0) & 4 and "://" in content,
        )

    def _new_chat(self, guild, kind):
        chat = Chat(self.new_id(), guild, kind)
        self.chats[chat.id] = chat
        if guild:
            guild.chats.append(chat)
        return chat

    async def _interact(self, chat, name, kind, data):
        number, user = self.new_id(), self.user(name)
        who = (
            {"guild_id": chat.guild.id, "member": {"user": user}} if chat.guild else {"user": user}
        )
        self.interactions[number] = who | {
            "id": number,
            "type": kind,
            "token": secrets.token_urlsafe(),
            "channel_id": chat.id,
            "channel": {"id": chat.id, "type": chat.type},
            "app_permissions": str(chat.permissions),
            "data": data,
        }
        await self.gateway.dispatch("INTERACTION_CREATE", self.interactions[number])
        return number

    async def _download(self, request):
        async def carry_out():
            if "Authorization" in request.headers or request.query["hm"] != self.link_signature:
                return web.Response(status=404, text="This content is no longer available.")
            return web.Response(body=self._files[request.match_info["file"]])

        return await self.perform(request, "download", carry_out)


def _buttons(message):
    return [button for row in message["components"] for button in row["components"]]
