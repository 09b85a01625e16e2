"""An HTTP server on loopback that can go away and come back: a base for a platform's fake."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from aiohttp import web


class LoopbackServer:
    """Add routes to `app`, then `async with` it. A handler is cancelled when its client leaves."""

    def __init__(self) -> None:
        self.app = web.Application(client_max_size=2**26)
        self.port = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def __aenter__(self) -> Self:
        self._runner = web.AppRunner(
            self.app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await self._listen(self._reserve_port())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @asynccontextmanager
    async def unreachable(self) -> AsyncIterator[None]:
        """Drop every connection, and refuse new ones until the block ends."""
        await self._site.stop()
        reserved = self._reserve_port()
        assert self._runner.server
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await asyncio.sleep(0.05)  # Clients notice that their idle connections are gone.
        try:
            yield
        finally:
            await self._listen(reserved)

    def _reserve_port(self) -> socket.socket:
        reserved = socket.socket()
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", self.port))
        self.port = reserved.getsockname()[1]
        return reserved

    async def _listen(self, reserved: socket.socket) -> None:
        self._site = web.SockSite(self._runner, reserved)
        await self._site.start()
