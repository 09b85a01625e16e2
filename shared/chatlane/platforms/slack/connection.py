"""Keeps one Socket Mode connection.

Slack replaces a connection every few hours. The old one stays open until the new one is greeted,
so that there is no gap to catch up on.

Each connection gets an SDK client of its own. The SDK's reconnecting retries a spent address
for ever, and its listeners run out of order.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import structlog
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from yarl import URL

from chatlane.platforms.calls import NETWORK_ERRORS, CallError, until_it_works
from chatlane.platforms.decoding import decoded_json
from chatlane.platforms.errands import Errands
from chatlane.platforms.slack.api import Api
from chatlane.platforms.slack.schema import Envelope
from chatlane.secrets import Secret, conceal

APP_TOKEN_CURE = (
    "Turn Socket Mode on, and make an app-level token (xapp-) with the scope connections:write "
    "on the app's Basic Information page."
)
CONNECT_TIMEOUT_S = 10.0
PING_EVERY_S = 5.0
CHECK_EVERY_S = 0.5
RECONNECT_PAUSE_S = 0.1
OVERLAP_S = 5.0

log = structlog.get_logger()


class Delivered(NamedTuple):
    envelope: Envelope
    socket: "Socket"

    async def acknowledge(self, text: str | None = None) -> None:
        """`text` is shown to the user of a slash command. On a closed socket, Slack retries."""
        if self.envelope.envelope_id and not self.socket.closed:
            response: dict[str, Any] = {"envelope_id": self.envelope.envelope_id}
            if text:
                response["payload"] = {"text": text}
            with suppress(*NETWORK_ERRORS):
                await self.socket.send_socket_mode_response(response)


Put = Callable[[Delivered], Awaitable[None]]


class Socket(SocketModeClient):
    """One Socket Mode connection, which passes envelopes on without acknowledging them."""

    def __init__(self, api: Api, url: str, put: Put, previous: "Socket | None") -> None:
        super().__init__(
            "", web_client=api.web, auto_reconnect_enabled=False, ping_interval=PING_EVERY_S
        )
        self.wss_uri, self.proxy = url, None
        self.greeted = False
        self._put, self._previous = put, previous
        self._dismissed = asyncio.Event()

    async def enqueue_message(self, message: str) -> None:
        envelope = decoded_json(message, Envelope) if message.startswith("{") else None
        if envelope and envelope.type == "disconnect":
            self._dismissed.set()
        elif envelope:
            self.greeted = True
            if envelope.type != "hello" or not await self._takes_over():
                await self._put(Delivered(envelope, self))

    async def serve(self) -> None:
        """Until Slack asks for a new connection, closes this one or stops answering pings."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                await self.connect()  # type: ignore[no-untyped-call]
        while await self.is_connected() and not self._dismissed.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_EVERY_S):
                    await self._dismissed.wait()

    async def retire(self) -> None:
        """Events that are on their way to this socket still arrive, and are acknowledged."""
        if await self.is_connected():
            await asyncio.sleep(OVERLAP_S)
        await self.close()  # type: ignore[no-untyped-call]

    async def _takes_over(self) -> bool:
        previous, self._previous = self._previous, None
        return previous is not None and previous.greeted and await previous.is_connected()


async def listen(api: Api, app_token: Secret, put: Put) -> None:
    """Runs until cancelled."""
    token = await app_token.refresh()
    sockets: list[Socket] = []
    retiring = Errands()

    async def connection() -> None:
        try:
            url = (await api.call("apps.connections.open", token=token))["url"]
        except CallError as error:
            if error.failure in ("bad_token", "refused"):
                raise error.at_start("Slack", app_token.setting, APP_TOKEN_CURE) from None
            raise
        conceal(URL(url).query.get("ticket", ""), rotates=True)
        sockets[:] = [socket for socket in sockets if not socket.closed]
        sockets.append(socket := Socket(api, url, put, sockets[-1] if sockets else None))
        await socket.serve()
        retiring.start(socket.retire())
        if not socket.greeted:
            raise CallError("unavailable", "the socket closed before Slack's hello")

    try:
        while True:
            await until_it_works("Connecting to Slack")(connection)
            log.info("Reconnecting to Slack")
            await asyncio.sleep(RECONNECT_PAUSE_S)
    finally:
        retiring.cancel()
        for socket in sockets:
            await socket.close()  # type: ignore[no-untyped-call]
