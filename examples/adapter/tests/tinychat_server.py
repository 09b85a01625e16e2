"""Tinychat's whole API, on loopback."""

import asyncio
import itertools
from collections import defaultdict
from contextlib import suppress

from aiohttp import web

from chatlane.testing import LoopbackServer


class TinychatServer(LoopbackServer):
    token = "tiny-0123456789"

    def __init__(self):
        super().__init__()
        self.shown = defaultdict(list)
        self.refusal = None  # the status and headers that sends get
        self.drops_answers = False
        self._unconfirmed, self._keys = [], set()
        self._ids, self._news = itertools.count(1), asyncio.Event()
        self.app.middlewares.append(self._authorise)
        self.app.router.add_get("/me", self._me)
        self.app.router.add_get("/messages", self._poll)
        self.app.router.add_post("/messages", self._send)

    @property
    def env(self):
        return {"TINYCHAT_URL": self.url, "TINYCHAT_TOKEN": self.token}

    def say(self, user, text):
        self._unconfirmed.append({"id": next(self._ids), "user": user, "text": text})
        self._news.set()
        return self._unconfirmed[-1]["id"]

    @web.middleware
    async def _authorise(self, request, handler):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise web.HTTPUnauthorized
        return await handler(request)

    async def _me(self, request):
        return web.json_response({"name": "lane"})

    async def _poll(self, request):
        after = int(request.query["after"])
        self._unconfirmed = [message for message in self._unconfirmed if message["id"] > after]
        if not self._unconfirmed:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), 25)
        return web.json_response(self._unconfirmed)

    async def _send(self, request):
        message = await request.json()
        if self.refusal:
            return web.Response(**self.refusal)
        if not 0 < len(message["text"]) <= 1000:
            raise web.HTTPBadRequest
        if message["key"] not in self._keys:
            self._keys.add(message["key"])
            self.shown[message["to"]].append(message["text"])
        if self.drops_answers:
            request.transport.abort()
        return web.json_response({})
