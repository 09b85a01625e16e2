"""`getUpdates`, through aiogram.

aiogram's response models stay out of it: one unknown block would fail a whole batch, and
validating nested rich text blocks the event loop for seconds.
"""

from typing import Any, cast

from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramNetworkError
from aiogram.methods import GetUpdates, Response, TelegramMethod

from chatlane.platforms.calls import CallError, timeout_of
from chatlane.platforms.telegram.api import Api, body_of, read_answer
from chatlane.platforms.telegram.schema import ALLOWED_UPDATES


class _Session(AiohttpSession):
    def build_form_data(self, bot: Bot, method: TelegramMethod[Any]) -> Any:
        """Telegram also takes JSON, which is far cheaper to write than a form."""
        return body_of(vars(method))

    def check_response(
        self, bot: Bot, method: TelegramMethod[Any], status_code: int, content: str
    ) -> Response[Any]:
        # The type is quoted, as subscripting a model is slow.
        return cast("Response[Any]", read_answer(status_code, content))


class Updates:
    """One bot's long polls. Every failure is a `CallError`."""

    def __init__(self, api: Api, poll_s: int, timeout_s: float) -> None:
        self._session = _Session(api=TelegramAPIServer.from_base(api.url))
        self._bot = Bot(api.token, session=self._session)
        self._request = GetUpdates(timeout=poll_s, allowed_updates=ALLOWED_UPDATES)
        self._timeout: Any = timeout_of(timeout_s)  # aiogram passes it on as it is.

    async def get(self, offset: int | None) -> Any:
        self._request.offset = offset
        try:
            return await self._bot(self._request, request_timeout=self._timeout)
        except (TelegramNetworkError, UnicodeError) as error:
            raise CallError.from_network(error.__cause__ or error) from None

    async def aclose(self) -> None:
        """Without the pause of 250 ms in aiogram's own `close`."""
        await (await self._session.create_session()).close()
