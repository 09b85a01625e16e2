"""How the SDKs' HTTP clients are set up, and what goes wrong beneath them."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any, cast

import aiohttp
import httpx2

from chatlane.worker.models.endpoint import NO_KEY
from chatlane.worker.models.failures import RefusalError

MAX_ERROR_BYTES = 2**16
ERROR_BODY_TIMEOUT_S = 10

NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
)
BROKEN_STREAM = (
    httpx2.RequestError,
    aiohttp.ClientError,
    aiohttp.http.HttpProcessingError,
    OSError,
)


async def _raise_refusal(response: httpx2.Response) -> None:
    """Ahead of the SDK, which would read an error's body however long it is."""
    if response.is_success:
        return
    body = b""
    with suppress(*BROKEN_STREAM):
        async with asyncio.timeout(ERROR_BODY_TIMEOUT_S), aclosing(body_of(response)) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > MAX_ERROR_BYTES:
                    break
    raise RefusalError.from_response(response.status_code, body, response.headers)


HTTP_OPTIONS: dict[str, Any] = {
    # The worker's own concurrency setting is the real limit.
    "limits": httpx2.Limits(max_connections=100_000, keepalive_expiry=30),
    # Redirects are refusals too: following one could hand the key to another host.
    "event_hooks": {"response": [_raise_refusal]},
}
# They describe this machine to the provider, and each costs time on every request.
TELEMETRY = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")


def sdk_options(omit: object) -> dict[str, Any]:
    omitted = {f"X-Stainless-{name}": omit for name in TELEMETRY}
    return {
        "api_key": NO_KEY,  # Each request brings its own.
        "max_retries": 0,
        # No read timeout, since a local model's first token may take minutes.
        "timeout": httpx2.Timeout(None, connect=10),
        "default_headers": {"Accept-Encoding": "identity", **omitted},
    }


def body_of(response: httpx2.Response) -> AsyncGenerator[bytes, None]:
    if "content-encoding" in response.headers:
        return response.aiter_bytes()
    # Skips two generators and their buffers, which every delta would pass through.
    return cast(AsyncGenerator[bytes, None], aiter(cast(httpx2.AsyncByteStream, response.stream)))


def root_cause(error: BaseException) -> BaseException:
    """What the SDK and httpx wrapped."""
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
