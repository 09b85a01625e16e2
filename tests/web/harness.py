"""The conformance suite's users, as pages that are open."""

import asyncio
import secrets
from contextlib import asynccontextmanager, suppress

import aiohttp

from chatlane.testing import Harness, Shown
from tests.redis_server import free_port
from tests.waiting import eventually
from tests.web.support import KEY, SITE, listens, visitors


def walk(nodes):
    """The text that the page would show, and each style with the text that it covers."""
    text, styled = "", []
    for node in nodes:
        if isinstance(node, str):
            text += node
            continue
        cells = [cell for row in node.get("rows", ()) for cell in row]
        inner, within = walk(node.get("children") or [part for cell in cells for part in cell])
        text += inner
        styled += [(node["style"], inner), *within]
    return text, styled


class WebHarness(Harness):
    platform = "web"
    features = (
        *("settings", "users", "attachments", "files", "buttons", "formatting", "typing"),
        *("redelivery", "replay"),
    )
    secrets = (KEY,)

    @asynccontextmanager
    async def serve(self):
        port = free_port()
        self.url, self.chats, self._said = f"http://127.0.0.1:{port}", {}, {}
        self.settings = {"WEB_PORT": str(port), "WEB_API_KEY": KEY, "WEB_ORIGINS": SITE}
        self.settings["WEB_RATE_LIMIT"] = "0"
        async with visitors(self.url) as self._visit:
            try:
                yield
            finally:
                for chat in self.chats.values():
                    chat.sending.cancel()

    async def connected(self):
        await listens(self.url)
        await eventually(lambda: all(chat.is_connected for chat in self.chats.values()))

    def private_chat(self, user):
        if user not in self.chats:
            chat = self.chats[user] = self._visit()
            chat.unsent = asyncio.Queue()
            chat.sending = asyncio.create_task(self._keep_sending(chat))
        return self.chats[user]

    async def _keep_sending(self, chat):
        """Like the page: one message at a time, again and again until it is confirmed."""
        while message := await chat.unsent.get():
            while True:
                with suppress(aiohttp.ClientError):
                    if await chat.says(*message) == 202:
                        break
                await asyncio.sleep(0.05)

    async def say(self, chat, post):
        message = secrets.token_hex(12)
        self._said[message] = (post.text, [post.file] if post.file else [], message)
        await self.redeliver(chat, message)
        return message

    async def redeliver(self, chat, message):
        chat.unsent.put_nowait(self._said[message])

    async def press(self, chat, message, label, user):
        (line,) = [line for line in chat.lines if line["position"] == message.id]
        await chat.says(next(b["command"] for b in line["buttons"] if b["label"] == label))

    def shown(self, chat):
        return [_shown(line) for line in chat.lines if not line["id"]]

    def is_working(self, chat):
        return bool(chat.drafts)


def _shown(line):
    text, styled = walk(line["nodes"])
    buttons = [button["label"] for button in line["buttons"]]
    return Shown(text, line["position"], styled, buttons=buttons, files=line.get("data", ()))
