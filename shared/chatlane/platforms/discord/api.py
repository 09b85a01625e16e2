"""REST calls through discord.py, without its sleeping and retrying: the sender does both.

Its models stay out of it too. They need the gateway's cache, which a sender does not have.
"""

import asyncio
from typing import Any, Self

import aiohttp
import msgspec
from discord.http import HTTPClient, Ratelimit, Route
from discord.utils import MISSING

from chatlane.platforms.calls import CALL_TIMEOUT, NETWORK_ERRORS, CallError, Pauses

# 10,000 answers of 401, 403 or 429 in ten minutes get the address banned.
BAD_TOKEN_PAUSE_S = 10.0
BANNED_PAUSE_S = 60.0
_EVERY_ROUTE = "*"


class _Problem(msgspec.Struct, rename={"is_global": "global"}):
    message: str
    code: int = 0
    retry_after: float | None = None
    is_global: bool = False


class _NoWaiting(Ratelimit):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        pass


class Api(HTTPClient):
    """Every failure is a `CallError`."""

    def __init__(self, url: str) -> None:
        super().__init__(MISSING)
        self._url = url.rstrip("/")
        self._pauses = Pauses()

    async def log_in(self, token: str) -> Any:
        """Gives the bot's user."""
        await self.close()
        self.loop, self.connector = asyncio.get_running_loop(), MISSING
        return await self.static_login(token)

    async def call(self, method: str, path: str, channel: str | None = None, **body: Any) -> Any:
        """With a `channel`, the path is below it. `body` holds `json`, `params` or `form`."""
        if channel:
            route = Route(method, "/channels/{channel_id}" + path, channel_id=channel)
        else:
            route = Route(method, path)
        return await self.request(route, **body)

    def get_ratelimit(self, key: str) -> Ratelimit:
        return _NoWaiting(None)

    async def request(self, route: Route, **options: Any) -> Any:
        # The library's own address is one for the whole process.
        route.url = self._url + route.url.removeprefix(Route.BASE)
        bucket = f"{route.method} {route.url}"
        self._pauses.check(_EVERY_ROUTE)
        self._pauses.check(bucket)

        async def check(response: aiohttp.ClientResponse) -> None:
            if response.status >= 300:
                raise await self._error_of(response, bucket)
            if response.headers.get("X-RateLimit-Remaining") == "0":
                wait_s = float(response.headers.get("X-RateLimit-Reset-After", 1))
                self._pauses.add(bucket, CallError("rate_limited", "rate limit reached"), wait_s)

        options.setdefault("timeout", CALL_TIMEOUT)
        try:
            result = await super().request(
                route, raise_for_status=check, allow_redirects=False, **options
            )
        except (*NETWORK_ERRORS, ValueError) as error:
            raise CallError.from_network(error) from None
        if result and isinstance(result, str):
            raise CallError("unanswered", "something other than Discord's API answered")
        return result

    async def _error_of(self, response: aiohttp.ClientResponse, bucket: str) -> CallError:
        status = response.status
        try:
            problem = msgspec.json.decode(await response.read(), type=_Problem)
        except msgspec.DecodeError:
            problem = None
        finally:
            response.release()
        reason = f"{status} {problem.message[:200] if problem else 'without an API answer'}"
        if status == 429:
            asked = response.headers.get("Retry-After", "")
            wait_s = float(asked) if asked.isdecimal() else BANNED_PAUSE_S
            wait_s = (problem and problem.retry_after) or wait_s
            error = CallError("rate_limited", reason, wait_s=wait_s)
            self._pauses.add(
                bucket if problem and not problem.is_global else _EVERY_ROUTE, error, wait_s
            )
        elif status == 401:
            error = CallError("bad_token", reason)
            self._pauses.add(_EVERY_ROUTE, error, BAD_TOKEN_PAUSE_S)
        elif status == 413:
            error = CallError("refused", reason, code="40005")
        elif problem and problem.code and status < 500:
            error = CallError("refused", f"{reason} ({problem.code})", code=str(problem.code))
        else:  # A proxy's 403 or 404 says nothing about the chat.
            error = CallError("unavailable", reason)
        return error
