"""Raw Bot API calls through aiogram.

aiogram's response models stay out of it: one unknown block would fail a whole batch, and
validating nested rich text blocks the event loop for seconds.
"""

import json
from functools import cache
from typing import Any, cast

import msgspec
import structlog
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramNetworkError
from aiogram.methods import Response, TelegramMethod

from chatlane.platforms.calls import CallError, timeout_of
from chatlane.platforms.files import fetch
from chatlane.platforms.telegram import failures
from chatlane.platforms.telegram.failures import Parameters

CALL_TIMEOUT_S = 30.0
TRANSFER_TIMEOUT_S = 120.0
# Far above the chats that one sender serves at once, so that hung calls starve nobody.
MAX_CONNECTIONS = 1000

log = structlog.get_logger()


class _Answer(msgspec.Struct):
    ok: bool
    result: Any = None
    description: str = ""
    parameters: Parameters = Parameters()


class _Session(AiohttpSession):
    def check_response(
        self, bot: Bot, method: TelegramMethod[Any], status_code: int, content: str
    ) -> Response[Any]:
        """aiogram's own check loses the status of a proxy's page, and quotes the body."""
        try:
            # Unlike msgspec, json takes half a surrogate pair, which must not sink a batch.
            answer = msgspec.convert(json.loads(content), _Answer, strict=False)
        except (ValueError, msgspec.ValidationError):
            reason = f"HTTP {status_code} without a Bot API answer"
            raise failures.from_status(status_code, reason) from None
        if not answer.ok:
            raise failures.from_answer(status_code, answer.description, answer.parameters)
        return cast("Response[Any]", answer)  # quoted, as subscripting a model is slow

    async def close(self) -> None:
        """Without aiogram's pause of 250 ms."""
        if self._session:
            await self._session.close()


@cache
def _raw_method(name: str) -> type[TelegramMethod[Any]]:
    class RawMethod(TelegramMethod[Any]):
        __returning__ = Any
        __api_method__ = name

    return RawMethod


class Api:
    """Every failure is a `CallError`."""

    def __init__(self, token: str, url: str) -> None:
        self._session = _Session(api=TelegramAPIServer.from_base(url), limit=MAX_CONNECTIONS)
        self._bot = Bot(token, session=self._session)

    async def call(self, method: str, seconds: float | None = None, /, **params: Any) -> Any:
        """Parameters that are None are left out."""
        request = _raw_method(method)(**params)
        timeout: Any = timeout_of(seconds or CALL_TIMEOUT_S)  # aiogram passes it on as it is.
        try:
            return await self._bot(request, request_timeout=timeout)
        except (TelegramNetworkError, UnicodeError) as error:
            raise CallError.from_network(error.__cause__ or error) from None

    async def read_file(self, path: str, max_bytes: int) -> bytes:
        url = self._session.api.file_url(self._bot.token, path)
        try:
            data, _ = await fetch(await self._session.create_session(), url, max_bytes)
        except CallError as error:
            if "404" in str(error):
                log.warning("No such file. A self-hosted server needs TELEGRAM_FILES_DIR")
            # Even a 404 may pass, since the next attempt asks for a new link.
            raise CallError("unavailable", str(error)) from None
        return data

    async def close(self) -> None:
        await self._session.close()
