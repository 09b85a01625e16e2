"""The HTTP server, and the controls that a test has over it."""

import asyncio
import base64
import json
import os
import time
from collections import deque
from contextlib import contextmanager

from aiohttp import web

from chatlane.testing import LoopbackServer
from tests.fakes.signal.chats import Account, Chat, Person
from tests.fakes.signal.methods import Methods, RpcError


class FakeSignal(LoopbackServer):
    """`remembers` is signal-cli 0.14.9, which resends recent events after a `Last-Event-ID`.

    `one_account` is a daemon started with -a, which ignores the account that a call names.
    """

    def __init__(self, *, remembers=True, one_account=False):
        super().__init__()
        self.remembers, self.one_account = remembers, one_account
        self.me = Account("Lane", "+15550100123")
        self.chats, self.files = {}, {}
        self.calls = []  # (method, params)
        self.queued = []  # at Signal, until a stream opens
        self.streams = []
        self.connections = 0
        self.stdout = None  # the path of a file that the daemon's output is appended to
        self.hosts = ["127.0.0.1"]
        self._recent = deque(maxlen=1000)
        self._methods = Methods(self)
        self._fault = None
        self._boot = self._clock = self._sequence = 0
        self.app.router.add_post("/api/v1/rpc", self._rpc)
        self.app.router.add_get("/api/v1/events", self._events)

    @property
    def env(self):
        """Settings that point a bot here, with pacing off."""
        return {"SIGNAL_URL": self.url, "SIGNAL_ACCOUNT": self.me.number, "SIGNAL_RATE_LIMIT": "0"}

    def now(self):
        self._clock = max(self._clock + 1, int(time.time() * 1000))
        return self._clock

    def user(self, name="Ada", number=None):
        person = Person(self, Account(name, number), Chat())
        person.chat.members.append(person)
        self.chats[person.account.uuid] = person.chat
        return person

    def group(self, *members):
        """A new one. The daemon hears of it with the first message there."""
        group_id = base64.b64encode(b"\xfb\xff\xff" + os.urandom(29)).decode()  # starts with +/
        self.chats[group_id] = Chat(list(members), group_id)
        return self.chats[group_id]

    def add_file(self, name, mime, data):
        self.files[file_id := f"file-{len(self.files)}.bin"] = data
        return {"contentType": mime, "filename": name, "id": file_id, "size": len(data)}

    def push(self, event):
        """Any event, well-formed or not. Once the daemon has fetched it, Signal forgets it."""
        if not self.streams:
            self.queued.append(event)
            return
        if not isinstance(event, str):
            event = json.dumps(event | {"account": self.me.number}, ensure_ascii=False)
        if self.stdout:
            with self.stdout.open("a") as file:
                print(event, file=file)
        self._sequence += 1
        event_id = f"id:{self._boot}-{self._sequence}\n" if self.remembers else ""
        self._recent.append((self._sequence, frame := f"{event_id}event:receive\ndata:{event}\n\n"))
        for stream in self.streams:
            stream.put_nowait(frame)

    def forget(self):
        """What a restart does to the daemon's memory."""
        self._recent.clear()
        self._boot, self._sequence = self._boot + 1, 0

    @contextmanager
    def failing(self, fault):
        """Calls get an `RpcError` or an HTTP status, are "hung", or are done but "unanswered"."""
        self._fault = fault
        try:
            yield
        finally:
            self._fault = None

    def _check_host(self, request):
        if request.url.host not in self.hosts:
            raise web.HTTPMisdirectedRequest

    def _knows(self, account):
        return self.one_account or account == self.me.number

    async def _rpc(self, request):
        self._check_host(request)
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType
        call = await request.json()
        if self._fault == "hung":
            await asyncio.Event().wait()
        if isinstance(self._fault, int):
            return web.Response(status=self._fault)
        try:
            answer = {"result": self._carry_out(call["method"], call.get("params", {}))}
        except RpcError as error:
            answer = {"error": error.body}
        if self._fault == "unanswered":
            request.transport.abort()
        if "id" not in call:
            return web.Response(status=201)
        return web.json_response({"jsonrpc": "2.0", "id": call["id"], **answer})

    def _carry_out(self, method, params):
        self.calls.append((method, params))
        if isinstance(self._fault, RpcError):
            raise self._fault
        if not hasattr(self._methods, method):
            raise RpcError(-32601, "Method not implemented")
        if not self._knows(params.pop("account", None)):
            raise RpcError(-32602, "Specified account does not exist")
        return getattr(self._methods, method)(params)

    async def _events(self, request):
        self._check_host(request)
        if not self._knows(request.query.get("account", self.me.number)):
            raise web.HTTPBadRequest
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        stream = asyncio.Queue()
        stream.put_nowait(":\n")
        if self.remembers and (last := request.headers.get("Last-Event-ID")):
            boot, _, sequence = last.partition("-")
            after = int(sequence) if sequence and boot == str(self._boot) else 0
            for number, frame in self._recent:
                if number > after:
                    stream.put_nowait(frame)
        self.connections += 1
        self.streams.append(stream)
        try:
            waiting, self.queued = self.queued, []
            for event in waiting:
                self.push(event)
            while True:
                await response.write((await stream.get()).encode())
        except ConnectionError:
            return response  # The client has left.
        finally:
            self.streams.remove(stream)
