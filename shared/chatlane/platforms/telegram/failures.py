"""What each failure of a Bot API call means. Nothing else reads statuses or error texts."""

from enum import StrEnum, auto

from msgspec import Struct

from chatlane.platforms.calls import CallError, Failure, failure_of_status


class Code(StrEnum):
    """The errors that call for a reaction of their own, as a `CallError.code`."""

    BAD_TOKEN = auto()
    NOT_FOUND = auto()
    """A wrong URL, or a method that this server lacks."""
    SECOND_POLLER = auto()
    WEBHOOK_ACTIVE = auto()
    BAD_FORMATTING = auto()
    TOO_LONG = auto()
    EMPTY = auto()
    FILE_TOO_BIG = auto()
    REFUSED = auto()
    """The chat or topic is gone or closed, or the bot is blocked or lacks rights."""


_BY_STATUS: dict[int, tuple[Failure, Code]] = {
    401: ("bad_token", Code.BAD_TOKEN),
    404: ("unavailable", Code.NOT_FOUND),
    413: ("refused", Code.FILE_TOO_BIG),
}
_BY_TEXT = {
    "can't parse": Code.BAD_FORMATTING,
    "entity": Code.BAD_FORMATTING,
    "entities": Code.BAD_FORMATTING,
    "message is too long": Code.TOO_LONG,
    "text is too long": Code.TOO_LONG,
    "message text is empty": Code.EMPTY,
    "text must be non-empty": Code.EMPTY,
    "file is too big": Code.FILE_TOO_BIG,
}
_ADVICE: dict[str, str] = {
    Code.BAD_TOKEN: "The token is wrong or revoked: get the current one from @BotFather.",
    Code.NOT_FOUND: "Check TELEGRAM_API_URL and the token.",
    Code.SECOND_POLLER: (
        "Another program polls with this token, such as a second installation or an old "
        "container. Stop it, or give it a bot of its own."
    ),
}


class Parameters(Struct, frozen=True):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class MigratedError(CallError):
    def __init__(self, reason: str, supergroup: int) -> None:
        super().__init__("refused", reason)
        self.supergroup = supergroup


def from_answer(status: int, description: str, parameters: Parameters) -> CallError:
    """The Bot API said no."""
    reason, text = f"{status} {description}", description.lower()
    if parameters.retry_after:
        return CallError("rate_limited", reason, wait_s=parameters.retry_after)
    if parameters.migrate_to_chat_id:
        return MigratedError(reason, parameters.migrate_to_chat_id)
    if status == 409:
        code = Code.WEBHOOK_ACTIVE if "webhook is active" in text else Code.SECOND_POLLER
    elif status in (400, 403) and "temporarily unavailable" not in text:
        code = next((code for words, code in _BY_TEXT.items() if words in text), Code.REFUSED)
    elif status < 300:
        return CallError("unavailable", reason)
    else:
        return from_status(status, reason)
    return CallError("refused", reason, code=code, advice=_ADVICE.get(code, ""))


def from_status(status: int, reason: str) -> CallError:
    """Something other than the Bot API may have answered, so a 403 says nothing of the chat."""
    failure, code = _BY_STATUS.get(status) or (failure_of_status(status), "")
    return CallError(failure, reason, code=code, advice=_ADVICE.get(code, ""))
