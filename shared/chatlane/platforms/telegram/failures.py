"""What each failure of a Bot API call means. Nothing else reads statuses or error texts."""

from enum import Enum, auto

import aiohttp
from msgspec import Struct

from chatlane.secrets import redact


class Failure(Enum):
    UNAVAILABLE = auto()
    """Not carried out: no connection, a 5xx, or a proxy's error page."""
    UNANSWERED = auto()
    """Perhaps carried out: the request left, and no readable answer came."""
    GATEWAY_TIMEOUT = auto()
    """Perhaps carried out, by a server that is failing."""
    RATE_LIMITED = auto()
    BAD_TOKEN = auto()
    NOT_FOUND = auto()
    """A wrong URL, or a method that this server lacks."""
    SECOND_POLLER = auto()
    WEBHOOK_ACTIVE = auto()
    MIGRATED = auto()
    BAD_FORMATTING = auto()
    TOO_LONG = auto()
    EMPTY = auto()
    FILE_TOO_BIG = auto()
    REFUSED = auto()
    """Final: the chat or topic is gone or closed, or the bot is blocked or lacks rights."""


_PASSING = {
    Failure.UNAVAILABLE,
    Failure.UNANSWERED,
    Failure.GATEWAY_TIMEOUT,
    Failure.RATE_LIMITED,
    Failure.BAD_TOKEN,
    Failure.NOT_FOUND,
}
_BY_STATUS = {
    401: Failure.BAD_TOKEN,
    404: Failure.NOT_FOUND,
    413: Failure.FILE_TOO_BIG,
    429: Failure.RATE_LIMITED,
    504: Failure.GATEWAY_TIMEOUT,
}
_BY_TEXT = {
    "can't parse": Failure.BAD_FORMATTING,
    "entity": Failure.BAD_FORMATTING,
    "entities": Failure.BAD_FORMATTING,
    "message is too long": Failure.TOO_LONG,
    "text is too long": Failure.TOO_LONG,
    "message text is empty": Failure.EMPTY,
    "text must be non-empty": Failure.EMPTY,
    "file is too big": Failure.FILE_TOO_BIG,
    "temporarily unavailable": Failure.UNAVAILABLE,
}
_ADVICE = {
    Failure.BAD_TOKEN: "The token is wrong or revoked: get the current one from @BotFather.",
    Failure.NOT_FOUND: "Check TELEGRAM_API_URL and the token.",
    Failure.SECOND_POLLER: (
        "Another program polls with this token, such as a second installation or an old "
        "container. Stop it, or give it a bot of its own."
    ),
}
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


class Parameters(Struct, frozen=True):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class ApiError(Exception):
    """Its text holds no secret and no response body."""

    def __init__(self, failure: Failure, reason: str, parameters: Parameters | None = None) -> None:
        super().__init__(redact(reason))
        self.failure = failure
        self.parameters = parameters or Parameters()

    @property
    def may_pass(self) -> bool:
        """Whether the same call may work later, if need be after the operator steps in."""
        return self.failure in _PASSING

    @property
    def advice(self) -> str | None:
        """The cure, where only the operator can supply it."""
        return _ADVICE.get(self.failure)


def from_answer(status: int, description: str, parameters: Parameters) -> ApiError:
    """The Bot API said no."""
    text = description.lower()
    if parameters.retry_after:
        failure = Failure.RATE_LIMITED
    elif parameters.migrate_to_chat_id:
        failure = Failure.MIGRATED
    elif status == 409:
        failure = Failure.WEBHOOK_ACTIVE if "webhook is active" in text else Failure.SECOND_POLLER
    elif status in (400, 403):
        failure = next((f for words, f in _BY_TEXT.items() if words in text), Failure.REFUSED)
    else:
        failure = _BY_STATUS.get(status, Failure.UNAVAILABLE)
    return ApiError(failure, f"{status} {description}", parameters)


def from_status(status: int) -> ApiError:
    """Something other than the Bot API answered, so its 400 or 403 says nothing of the chat."""
    otherwise = Failure.UNANSWERED if status < 300 else Failure.UNAVAILABLE
    return ApiError(_BY_STATUS.get(status, otherwise), f"HTTP {status} without a Bot API answer")


def from_exception(error: BaseException) -> ApiError:
    if isinstance(error, aiohttp.ClientResponseError) and error.status >= 401:
        return from_status(error.status)
    if isinstance(error, _NEVER_SENT):
        return ApiError(Failure.UNAVAILABLE, f"no connection ({error})")
    cause = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
    return ApiError(Failure.UNANSWERED, f"no answer ({cause})")
