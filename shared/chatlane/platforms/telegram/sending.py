"""Everything that the bot shows in a chat: messages, files, typing and drafts."""

import re
from collections import deque
from typing import Any

import msgspec
import structlog
from aiogram.types import BufferedInputFile

from chatlane.adapter import Delivery, Outcome, Refused, RetryLater, Sent, Uncertain
from chatlane.messages import Activity
from chatlane.platforms.telegram.api import TRANSFER_TIMEOUT_S, Api
from chatlane.platforms.telegram.failures import ApiError, Failure
from chatlane.platforms.telegram.formatting import REPEAT_MARK, chunks_of, entities_of
from chatlane.platforms.telegram.ids import Address, Aliases
from chatlane.platforms.telegram.parts import Part, Photo, substitutes
from chatlane.text import Document, parse_markdown

ACTIVITY_TIMEOUT_S = 3.0
PROBE_TIMEOUT_S = 10.0
# Telegram would fetch a URL that the model wrote, and the URL can carry the chat's contents.
_NO_PREVIEW = '{"is_disabled":true}'
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f\x7f"\\/\ud800-\udfff]')

log = structlog.get_logger()


class Outbound:
    def __init__(self, api: Api, aliases: Aliases) -> None:
        self._api, self._aliases = api, aliases
        self._has_drafts = True

    async def send(self, part: Part, delivery: Delivery) -> Outcome:
        address = Address.parse(delivery.channel)
        if delivery.repeat:
            # There is only one repeat, so it is not spent while Telegram answers nothing.
            try:
                await self._api.call("getMe", PROBE_TIMEOUT_S)
            except ApiError as error:
                return RetryLater(str(error), error.parameters.retry_after)
        pending, some_arrived = deque([part]), False
        while pending:
            part = pending.popleft()
            try:
                await self._post(address, part, delivery.repeat)
                some_arrived = True
            except ApiError as error:
                if (others := substitutes(part, error.failure)) is None:
                    return _outcome_of(error, some_arrived)
                pending.extendleft(reversed(others))
        return Sent()

    async def indicate_working(self, channel: str, activity: Activity) -> RetryLater | None:
        if activity.ended:
            return None  # No call takes typing or a draft down. Both expire.
        address = Address.parse(channel)
        try:
            if not await self._show_draft(address, activity):
                await self.call(address, "sendChatAction", ACTIVITY_TIMEOUT_S, action="typing")
        except Exception as error:  # an alias look-up can fail too
            if isinstance(error, ApiError) and error.failure is Failure.RATE_LIMITED:
                return RetryLater(str(error), error.parameters.retry_after)
            log.debug("Could not show activity", channel=channel, reason=str(error))
        return None

    async def call(
        self,
        address: Address,
        method: str,
        seconds: float | None = None,
        reply_to: str | None = None,
        **params: Any,
    ) -> Any:
        """Call a method on a chat, following it if it has become a supergroup."""

        async def call_on(chat: int) -> Any:
            anchor = None
            if reply_to and (number := address.message_number(chat, reply_to)):
                anchor = _json({"message_id": number, "allow_sending_without_reply": True})
            target = {"chat_id": str(chat), "message_thread_id": address.topic}
            return await self._api.call(
                method, seconds, **target, reply_parameters=anchor, **params
            )

        try:
            return await call_on(await self._aliases.current(address.home))
        except ApiError as error:
            if not (supergroup := error.parameters.migrate_to_chat_id):
                raise
        await self._aliases.record(address.home, supergroup)
        return await call_on(supergroup)

    async def _post(self, address: Address, part: Part, repeat: bool) -> None:
        payload, seconds = part.payload, None
        params: dict[str, Any]
        if isinstance(payload, Document):
            method = "sendMessage"
            params = {
                "text": f"{payload.text}\n\n{REPEAT_MARK}" if repeat else payload.text,
                "entities": _json(entities_of(payload)),
                "link_preview_options": _NO_PREVIEW,
            }
        else:
            kind, file = (
                ("photo", payload.file) if isinstance(payload, Photo) else ("document", payload)
            )
            method, seconds = f"send{kind.title()}", TRANSFER_TIMEOUT_S
            upload = BufferedInputFile(file.data, _UNSAFE_IN_FILE_NAME.sub("_", file.name))
            params = {kind: upload, "caption": REPEAT_MARK if repeat else None}
        if part.buttons:
            rows = [[{"text": b.label, "callback_data": b.command}] for b in part.buttons]
            params["reply_markup"] = _json({"inline_keyboard": rows})
        await self.call(address, method, seconds, part.reply_to, **params)

    async def _show_draft(self, address: Address, activity: Activity) -> bool:
        if not (activity.text and address.is_private and self._has_drafts):
            return False
        if not (chunks := chunks_of(parse_markdown(activity.text))):
            return False
        try:
            await self.call(
                address,
                "sendMessageDraft",
                ACTIVITY_TIMEOUT_S,
                draft_id=str(activity.turn),
                text=chunks[-1].text,
                entities=_json(entities_of(chunks[-1])),
                can_stop="true",
            )
        except ApiError as error:
            if error.failure is Failure.NOT_FOUND:
                self._has_drafts = False
            elif error.may_pass:
                raise
            return False
        return True


def _json(value: list[Any] | dict[str, Any]) -> str | None:
    """aiogram passes a string on as it is, but walks anything else in Python."""
    return msgspec.json.encode(value).decode() if value else None


def _outcome_of(error: ApiError, some_arrived: bool) -> Outcome:
    if not error.may_pass:
        return Refused(str(error))
    if error.advice:
        log.error(f"Cannot send to Telegram; replies are kept. {error.advice}", reason=str(error))
    if some_arrived or error.failure is Failure.UNANSWERED:
        return Uncertain(str(error))
    may_have_arrived = error.failure is Failure.GATEWAY_TIMEOUT
    return RetryLater(str(error), error.parameters.retry_after, may_have_arrived)
