"""signal-cli's JSON-RPC calls and its stream of events. Every failure is a `CallError`."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, TypeVar

import aiohttp
import msgspec

from chatlane.platforms.calls import NETWORK_ERRORS, CallError, timeout_of
from chatlane.platforms.signal import failures
from chatlane.platforms.signal.config import Config
from chatlane.platforms.signal.failures import Code
from chatlane.platforms.signal.schema import RpcError

T = TypeVar("T")

CALL_TIMEOUT_S = 120.0
"""The daemon answers after it has uploaded any file and reached every member of a group."""
SILENCE_S = 50.0
"""The daemon sends a keep-alive every 15 s, so a stream this quiet is dead."""
MAX_CONNECTIONS = 1000
_JSON = {"Content-Type": "application/json"}


class _Answer(msgspec.Struct):
    result: Any = None
    error: RpcError | None = None


_answers = msgspec.json.Decoder(_Answer)


class Daemon:
    """The HTTP connection to one signal-cli daemon."""

    def __init__(self, config: Config) -> None:
        self._url, self._account = f"{config.url}/api/v1", config.account

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS))

    async def close(self) -> None:
        await self._session.close()

    async def call(
        self,
        method: str,
        params: dict[str, Any],
        returns: type[T],
        seconds: float,
        max_bytes: float = math.inf,
    ) -> T:
        # A daemon with one account ignores the name; one with several needs it.
        params = {"account": self._account, **params}
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        timeout, body = timeout_of(seconds), bytearray()
        async with self._request(
            "POST", "rpc", data=msgspec.json.encode(request), headers=_JSON, timeout=timeout
        ) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > max_bytes:
                    raise CallError("refused", "the answer is too big", code=Code.TOO_BIG)
        try:
            answer = _answers.decode(body)
            if answer.error:
                raise failures.from_error(answer.error)
            return msgspec.convert(answer.result, returns, strict=False)
        except msgspec.DecodeError:
            raise CallError("unanswered", "the answer is not signal-cli's") from None

    @asynccontextmanager
    async def events(self, after: str | None) -> AsyncIterator[AsyncIterator[tuple[str, bytes]]]:
        """Each event's id and data. The daemon fetches from Signal only while this is open."""
        async with self._request(
            "GET",
            "events",
            params={"account": self._account},
            headers={"Last-Event-ID": after} if after else {},
            timeout=aiohttp.ClientTimeout(connect=SILENCE_S, sock_read=SILENCE_S),
        ) as response:
            yield _events_in(response.content)

    @asynccontextmanager
    async def _request(
        self, verb: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(
                verb, f"{self._url}/{path}", allow_redirects=False, **options
            ) as response:
                if response.status != 200:
                    raise failures.from_status(response.status)
                yield response
        except NETWORK_ERRORS as error:
            raise CallError.from_network(error) from None


async def _events_in(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[str, bytes]]:
    """The daemon writes an event's JSON on one line, after its id if it has one."""
    unfinished, event_id = b"", ""
    async for chunk in stream.iter_any():
        # aiohttp's own line reader refuses a line as long as a long message's.
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.partition(b":")
            if field == b"id":
                event_id = value.strip().decode(errors="replace")
            elif field == b"data":
                yield event_id, value
