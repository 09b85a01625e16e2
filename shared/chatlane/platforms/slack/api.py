"""Web API calls through slack-sdk, without its retrying: that would post a message twice."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import msgspec
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from chatlane.platforms.calls import (
    CALL_TIMEOUT,
    NETWORK_ERRORS,
    TRANSFER_TIMEOUT,
    CallError,
    Failure,
    Pauses,
    failure_of_status,
)

PAGE = 200
_TAKE_JSON = ("chat.", "assistant.", "files.completeUploadExternal")
_FAILURES: dict[str, Failure] = {
    "ratelimited": "rate_limited",
    "rate_limited": "rate_limited",
    "invalid_auth": "bad_token",
    "not_authed": "bad_token",
    "account_inactive": "bad_token",
    "token_revoked": "bad_token",
    "token_expired": "bad_token",
    "service_unavailable": "unavailable",
    "request_timeout": "unavailable",
    "team_added_to_org": "unavailable",
    "org_login_required": "unavailable",
    # Slack documents that a part of the call may have been carried out.
    "internal_error": "unanswered",
    "fatal_error": "unanswered",
}


class Api:
    """Every failure is a `CallError`."""

    def __init__(self, token: str, url: str) -> None:
        self.web = AsyncWebClient(token, base_url=url, retry_handlers=[])
        self.web.proxy = None  # Unlike the other platforms' clients, it would read HTTP_PROXY.
        self._pauses = Pauses()

    @property
    def session(self) -> aiohttp.ClientSession:
        """Without one, the SDK opens a new connection for every call."""
        if self.web.session is None:
            connector = aiohttp.TCPConnector(limit=0)
            self.web.session = aiohttp.ClientSession(
                connector=connector,
                timeout=CALL_TIMEOUT,
                json_serialize=lambda body: msgspec.json.encode(body).decode(),
            )
        return self.web.session

    async def close(self) -> None:
        session, self.web.session = self.web.session, None
        if session:
            await session.close()

    async def call(self, method: str, /, **arguments: Any) -> dict[str, Any]:
        """Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        headers = {"Authorization": f"Bearer {given.pop('token')}"} if "token" in given else None
        body: dict[str, Any] = {"json" if method.startswith(_TAKE_JSON) else "data": given}
        self._pauses.check(method)
        self.web.session = self.session
        try:
            response = await self.web.api_call(method, headers=headers, **body)
        except SlackApiError as error:
            failure = _error_of(error.response)
            # Slack limits each method by itself, except posting, which it counts by conversation.
            if failure.wait_s and method != "chat.postMessage":
                self._pauses.add(method, failure, failure.wait_s)
            raise failure from None
        except (*NETWORK_ERRORS, AttributeError) as error:
            # The SDK raises AttributeError on a 200 whose body is plain text.
            raise CallError.from_network(error) from None
        assert isinstance(response.data, dict)
        return response.data

    async def items(self, method: str, key: str, /, **arguments: Any) -> AsyncIterator[Any]:
        """The entries under `key`, from every page."""
        cursor = None
        while True:
            page = await self.call(method, **arguments, limit=PAGE, cursor=cursor)
            if not isinstance(page.get(key), list):
                raise CallError("unavailable", f"{method} gave no list of {key}")
            for item in page[key]:
                yield item
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def upload(self, url: str, data: bytes) -> None:
        """The address carries its own authorisation, so no token goes with it."""
        try:
            async with self.session.post(url, data=data, timeout=TRANSFER_TIMEOUT) as response:
                if response.status != 200:
                    raise CallError("unavailable", f"HTTP {response.status} for an upload")
        except NETWORK_ERRORS as error:
            raise CallError.from_network(error) from None


def _error_of(response: Any) -> CallError:
    if isinstance(response, aiohttp.ClientResponse):  # Its body was not JSON.
        status, data = response.status, None
    else:
        status, data = response.status_code, response.data
    asked = response.headers.get("Retry-After", "")
    wait_s = float(asked) if asked.isdecimal() else None
    if not (isinstance(data, dict) and (code := str(data.get("error", "")))):
        failure = failure_of_status(status)
        return CallError(failure, f"HTTP {status} without an API answer", wait_s=wait_s)
    failure = _FAILURES.get(code, "refused" if status == 200 else failure_of_status(status))
    reason = f"{code}: add the scope {data['needed']}" if "needed" in data else code
    return CallError(failure, reason[:200], code=code, wait_s=wait_s)
