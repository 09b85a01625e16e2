"""Bot API calls. They need no aiogram, which takes seconds and 130 MB to import."""

import io
import json
import ssl
from functools import cached_property
from typing import Any

import aiohttp
import certifi
import msgspec
import structlog
from yarl import URL

from chatlane.messages import File
from chatlane.platforms.calls import NETWORK_ERRORS, CallError, timeout_of
from chatlane.platforms.files import fetch
from chatlane.platforms.telegram import failures
from chatlane.platforms.telegram.failures import Parameters

CALL_TIMEOUT_S = 30.0
TRANSFER_TIMEOUT_S = 120.0
# Far above the chats that one sender serves at once, so that hung calls starve nobody.
MAX_CONNECTIONS = 1000

log = structlog.get_logger()


class Answer(msgspec.Struct):
    ok: bool
    result: Any = None
    description: str = ""
    parameters: Parameters = Parameters()


_answers = msgspec.json.Decoder(Answer, strict=False)


def _decode(content: str | bytes) -> Answer:
    try:
        return _answers.decode(content)
    except ValueError:
        # Unlike msgspec, json takes half a surrogate pair, which must not sink a batch.
        return msgspec.convert(json.loads(content), Answer, strict=False)


def read_answer(status: int, content: str | bytes) -> Answer:
    """Raises `CallError`, with the status even of a proxy's page, and without quoting the body."""
    try:
        answer = _decode(content)
    except (ValueError, msgspec.ValidationError):
        raise failures.from_status(status, f"HTTP {status} without a Bot API answer") from None
    if not answer.ok:
        raise failures.from_answer(status, answer.description, answer.parameters)
    return answer


class Api:
    """One bot's calls. Every failure is a `CallError`."""

    def __init__(self, token: str, url: str) -> None:
        self.token, self.url = token, url.rstrip("/")
        self._methods: dict[str, URL] = {}

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        is_secure = self.url.startswith("https:")  # Loading the certificates takes a while.
        tls = ssl.create_default_context(cafile=certifi.where()) if is_secure else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS, ssl=tls, ttl_dns_cache=3600),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def call(self, method: str, seconds: float | None = None, /, **params: Any) -> Any:
        """Parameters that are None are left out. A `File` is uploaded."""
        if method not in self._methods:
            self._methods[method] = URL(f"{self.url}/bot{self.token}/{method}")
        try:
            async with self._session.post(
                self._methods[method],
                data=body_of(params),
                timeout=timeout_of(seconds or CALL_TIMEOUT_S),
            ) as response:
                return read_answer(response.status, await response.read()).result
        except (*NETWORK_ERRORS, UnicodeError) as error:
            raise CallError.from_network(error) from None

    async def read_file(self, path: str, max_bytes: int) -> bytes:
        try:
            data, _ = await fetch(
                self._session, f"{self.url}/file/bot{self.token}/{path}", max_bytes
            )
        except CallError as error:
            if "404" in str(error):
                log.warning("No such file. A self-hosted server needs TELEGRAM_FILES_DIR")
            # Even a 404 may pass, since the next attempt asks for a new link.
            raise CallError("unavailable", str(error)) from None
        return data

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()


def body_of(params: dict[str, Any]) -> aiohttp.Payload | aiohttp.FormData:
    params = {name: value for name, value in params.items() if value is not None}
    if File not in map(type, params.values()):
        return aiohttp.BytesPayload(msgspec.json.encode(params), content_type="application/json")
    form = aiohttp.FormData(quote_fields=False)
    for name, value in params.items():
        if isinstance(value, File):
            form.add_field(name, io.BytesIO(value.data), filename=value.name)
        else:
            form.add_field(name, value if isinstance(value, str) else json.dumps(value))
    return form
