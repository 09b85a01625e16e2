"""A loopback proxy that can lose Redis's answer to a script, or cut a client off in silence."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial


@dataclass
class Cut:
    script: object
    answer: bytes
    made: asyncio.Event = field(default_factory=asyncio.Event)

    def is_for(self, request):
        """A script is named by its hash or, when Redis does not know it, sent whole."""
        return any(
            text.encode() in request for text in (self.script.sha, self.script.source[-400:])
        )


class Link:
    """One way in to the proxy, which can be partitioned without the others."""

    def __init__(self):
        self.url = ""
        self.is_whole = asyncio.Event()
        self.is_whole.set()

    @asynccontextmanager
    async def partitioned(self):
        """No byte passes and no connection closes. As with TCP, all of it arrives afterwards."""
        self.is_whole.clear()
        try:
            yield
        finally:
            self.is_whole.set()


class RedisProxy:
    def __init__(self, redis_port):
        self.redis_port = redis_port
        """New connections go here."""
        self._cuts = []
        self._servers = []
        self._relays = set()
        self._is_down = False

    async def __aenter__(self):
        self.url = (await self.new_link()).url
        return self

    async def __aexit__(self, *exception):
        for server in self._servers:
            server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def new_link(self):
        link = Link()
        server = await asyncio.start_server(partial(self._accept, link), "127.0.0.1", 0)
        self._servers.append(server)
        link.url = f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}/0"
        return link

    def cut(self, script, answer=b""):
        """Hang up in place of the next answer to `script` that contains `answer`.

        Gives an event that is set when that has happened.
        """
        self._cuts.append(cut := Cut(script, answer))
        return cut.made

    @asynccontextmanager
    async def down(self):
        """Cut every connection, old or new, until the block ends."""
        self._is_down = True
        for relay in self._relays:
            relay.cancel()
        try:
            yield
        finally:
            self._is_down = False

    def _accept(self, link, reader, writer):
        if self._is_down:
            writer.close()
            return
        self._relays.add(relay := asyncio.create_task(self._relay(link, reader, writer)))
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, link, from_client, to_client):
        request, answered = b"", False

        async def ask():
            nonlocal request, answered
            with suppress(ConnectionError):
                while data := await from_client.read(2**16):
                    await link.is_whole.wait()
                    request, answered = data if answered else request + data, False
                    to_redis.write(data)
            to_redis.close()

        try:
            from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self.redis_port)
            asking = asyncio.create_task(ask())
            try:
                while (data := await from_redis.read(2**16)) and not self._cuts_off(request, data):
                    await link.is_whole.wait()
                    answered = True
                    to_client.write(data)
            finally:
                asking.cancel()
                to_redis.close()
        except ConnectionError:
            pass
        finally:
            to_client.close()

    def _cuts_off(self, request, answer):
        for cut in self._cuts:
            if cut.is_for(request) and cut.answer in answer and b"NOSCRIPT" not in answer:
                self._cuts.remove(cut)
                cut.made.set()
                return True
        return False
