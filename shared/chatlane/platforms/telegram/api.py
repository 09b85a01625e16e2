"""Raw Bot API calls through aiogram.

aiogram's response models stay out of it: one unknown block would fail a whole batch, and
validating nested rich text blocks the event loop for seconds.
"""

import json
from contextlib import aclosing
from functools import cache
from typing import Any, cast

import aiohttp
import msgspec
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramNetworkError
from aiogram.methods import Response, TelegramMethod

from chatlane.platforms.telegram import failures
from chatlane.platforms.telegram.failures import ApiError, Failure, Parameters

CALL_TIMEOUT_S = 30.0
TRANSFER_TIMEOUT_S = 120.0
# Far above the chats that one sender serves at once, so that hung calls starve nobody.
MAX_CONNECTIONS = 1000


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
            answer = msgspec.convert(json.loads(content), _Answer)
        except (ValueError, msgspec.ValidationError):
            raise failures.from_status(status_code) from None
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


@cache
def _timeouts(seconds: float) -> Any:
    """Connecting times out first, which tells "never sent" from "perhaps sent"."""
    return aiohttp.ClientTimeout(total=seconds, connect=seconds / 3)


class Api:
    """Every failure is an `ApiError`."""

    def __init__(self, token: str, url: str) -> None:
        self._session = _Session(api=TelegramAPIServer.from_base(url), limit=MAX_CONNECTIONS)
        self._bot = Bot(token, session=self._session)

    async def call(self, method: str, seconds: float | None = None, /, **params: Any) -> Any:
        """Parameters that are None are left out."""
        request = _raw_method(method)(**params)
        try:
            return await self._bot(request, request_timeout=_timeouts(seconds or CALL_TIMEOUT_S))
        except (TelegramNetworkError, UnicodeError) as error:
            raise failures.from_exception(error.__cause__ or error) from None

    async def read_file(self, path: str, max_bytes: int) -> bytes:
        url = self._session.api.file_url(self._bot.token, path)
        stream = self._session.stream_content(url, timeout=_timeouts(TRANSFER_TIMEOUT_S))
        data = bytearray()
        try:
            async with aclosing(stream):
                async for chunk in stream:
                    data += chunk
                    if len(data) > max_bytes:
                        raise ApiError(Failure.FILE_TOO_BIG, "the file is too big")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise failures.from_exception(error) from None
        return bytes(data)

    async def close(self) -> None:
        await self._session.close()
