"""The aiohttp transport beneath the SDKs.

Their own aiohttp clients hide the response, and with it the socket that `read_body` rests.
"""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from chatlane.worker.models.endpoint import NO_KEY
from chatlane.worker.models.failures import RefusalError

# No read timeout, since a local model's first token may take minutes.
TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10)
KEEP_ALIVE_S = 30
LINGER_S = 2
"""After the finish reason, how long to wait for usage and for the end that frees the connection."""
MAX_ERROR_BYTES = 2**16

BUSY_STREAMS = 16
REST_SHARE = 0.1
SHORTEST_REST_S, LONGEST_REST_S = 0.02, 0.25

NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)
BROKEN_STREAM = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
# They describe this machine to the provider, and each costs time on every request.
TELEMETRY = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        address = urlsplit(base_url)
        is_direct = proxy_bypass(address.netloc.rpartition("@")[2])
        self._proxy = None if is_direct else getproxies().get(address.scheme)
        self._tls = httpx2.create_ssl_context() if address.scheme == "https" else True
        self._open_streams = 0

    def sdk_options(self, omit: object) -> dict[str, Any]:
        """Arguments for either SDK's client, given that SDK's `omit`."""
        omitted = {f"X-Stainless-{name}": omit for name in TELEMETRY}
        return {
            "api_key": NO_KEY,  # Each request brings its own.
            "base_url": self._base_url,
            "http_client": httpx2.AsyncClient(transport=self),
            "max_retries": 0,
            "timeout": None,
            "default_headers": {"Accept-Encoding": "identity", **omitted},
        }

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # The worker's concurrency is the only limit on connections.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_S, ssl=self._tls)
        return aiohttp.ClientSession(
            connector=connector, timeout=TIMEOUT, cookie_jar=aiohttp.DummyCookieJar()
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """A response without a body, whose "aiohttp" extension the caller reads and releases."""
        response = await self._session.request(
            request.method,
            str(request.url.copy_with(userinfo=b"") if request.url.userinfo else request.url),
            headers=request.headers.multi_items(),
            data=request.content,
            proxy=self._proxy,
            allow_redirects=False,  # Following one could hand the conversation to another host.
        )
        if response.status != 200:
            async with response:
                body = await _read_error(response)
            raise RefusalError.from_response(response.status, body, response.headers)
        return httpx2.Response(200, extensions={"aiohttp": response})

    async def read_body(
        self, response: aiohttp.ClientResponse, take: Callable[[bytes], bool]
    ) -> None:
        """Pass each chunk to `take`, which says whether the answer is finished."""
        self._open_streams += 1
        try:
            chunk = await response.content.readany()
            started = time.monotonic()
            while chunk and not take(chunk):
                del chunk  # Or each waiting stream would hold its last one.
                if self._open_streams >= BUSY_STREAMS:
                    await _rest(response, (time.monotonic() - started) * REST_SHARE)
                chunk = await response.content.readany()
            while chunk and not response.content.at_eof():
                async with asyncio.timeout(LINGER_S):
                    take(chunk := await response.content.readany())
            take(b"\n")  # The last line may lack its own.
        finally:
            self._open_streams -= 1

    async def aclose(self) -> None:
        if "_session" in vars(self):
            await self._session.close()


async def _rest(response: aiohttp.ClientResponse, seconds: float) -> None:
    """Let deltas gather in the kernel: waking for one costs far more than decoding it."""
    if seconds < SHORTEST_REST_S or not response.connection:
        return
    if socket := response.connection.transport:
        socket.pause_reading()
        try:
            await asyncio.sleep(min(seconds, LONGEST_REST_S))
        finally:
            if not socket.is_closing():
                socket.resume_reading()


async def _read_error(response: aiohttp.ClientResponse) -> bytes:
    body = b""
    with suppress(*BROKEN_STREAM):
        async with asyncio.timeout(LINGER_S):
            while len(body) < MAX_ERROR_BYTES and (chunk := await response.content.readany()):
                body += chunk
    return body


def root_cause(error: BaseException) -> BaseException:
    """What an SDK wrapped."""
    while error.__cause__ and not isinstance(error, RefusalError | aiohttp.ClientError):
        error = error.__cause__
    return error


def describe(error: aiohttp.ClientError) -> str:
    """In our own words, because aiohttp's may quote an address with its password."""
    match error:
        case aiohttp.ClientSSLError():
            return "no trusted TLS connection"
        case aiohttp.ClientConnectorDNSError():
            return "unknown host"
        case aiohttp.ClientHttpProxyError() | aiohttp.ClientProxyConnectionError():
            return "the proxy failed"
        case aiohttp.ClientConnectorError(errno=int(code)):
            return os.strerror(code).lower()
    return "no connection"
