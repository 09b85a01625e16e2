"""What the fake Discord and the fake Slack share: a loopback server that can be made to fail."""

import asyncio
from collections import Counter, defaultdict, deque
from contextlib import asynccontextmanager
from typing import get_args

from aiohttp import web

from chatlane.testing import Failure, Feature, Harness
from tests.waiting import eventually


class ApiError(Exception):
    """Carries the platform's answer to a call that it turns down."""

    def __init__(self, response):
        self.response = response


class Hold:
    """Keeps one call waiting: before it is carried out, or between that and its answer."""

    def __init__(self, before):
        self.before = before
        self.reached, self.released = asyncio.Event(), asyncio.Event()

    async def wait(self):
        self.reached.set()
        await self.released.wait()


class LoopbackPlatform(Harness):
    features = frozenset(get_args(Feature))
    failures = get_args(Failure)
    faulty_calls = ()
    """The calls that `failing` applies to."""

    def __init__(self):
        self.calls = Counter()
        self.sockets = []
        """The open ones."""
        self.failure = None
        self._scripts = defaultdict(deque)
        self._holds = []
        self._port = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    @property
    def env(self):
        return dict(self.settings)

    @asynccontextmanager
    async def serve(self):
        await self._come_up()
        try:
            yield self
        finally:
            for hold in self._holds:
                hold.released.set()
            await self._go_down()

    @asynccontextmanager
    async def failing(self, failure, chat=None):
        self.failure = failure
        if failure == "unreachable":
            await self._go_down()
        try:
            yield
        finally:
            self.failure = None
            if failure == "unreachable":
                await self._come_up()

    def will_answer(self, call, *responses):
        """Script the next such calls. None lets one through."""
        self._scripts[call].extend(responses)

    def forget_script(self):
        self._scripts.clear()

    def will_hold(self, call, *, before=False):
        self._holds.append(hold := Hold(before))
        self._scripts[call].append(hold)
        return hold

    def texts(self, chat):
        return [shown.text for shown in self.shown(chat)]

    async def sees(self, chat, text):
        return await eventually(lambda: next((s for s in self.shown(chat) if text in s.text), None))

    async def perform(self, request, call, carry_out):
        """Answer one API call, as far as the script and the failure allow."""
        self.calls[call] += 1
        await request.read()
        step = self._scripts[call].popleft() if self._scripts[call] else None
        if isinstance(step, web.Response):
            return step
        if step and step.before:
            await step.wait()
        failure = self.failure if call in self.faulty_calls or self.failure == "revoked" else None
        if failure in ("unavailable", "rate_limited", "forbidden", "revoked"):
            return self.response_for(failure)
        try:
            response = await carry_out()
        except ApiError as error:
            response = error.response
        if step and not step.before:
            await step.wait()
        if failure == "unanswered":
            request.transport.abort()
        return response

    def routes(self):
        raise NotImplementedError

    def response_for(self, failure):
        raise NotImplementedError

    async def _come_up(self):
        app = web.Application(client_max_size=32 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._port = self._runner.addresses[0][1]

    async def _go_down(self):
        for site in self._runner.sites:
            await site.stop()
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()
        await asyncio.sleep(0.05)  # Clients notice that their idle connections have closed.
