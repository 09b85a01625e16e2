"""How a call to a platform's HTTP API fails, and what the sender makes of it."""

import asyncio
import time
from collections.abc import Awaitable
from functools import cache
from typing import Literal

import aiohttp
import structlog
import tenacity
from cachetools import LRUCache

from chatlane import health
from chatlane.adapter import Outcome, Refused, RetryLater, Uncertain
from chatlane.errors import SetupError
from chatlane.secrets import redact


@cache
def timeout_of(seconds: float, connect_s: float | None = None) -> aiohttp.ClientTimeout:
    """Connecting times out first, which tells "never sent" from "perhaps sent"."""
    return aiohttp.ClientTimeout(total=seconds, connect=connect_s or seconds / 3)


CALL_TIMEOUT = timeout_of(30)
TRANSFER_TIMEOUT = timeout_of(120, connect_s=10)
PROBE_TIMEOUT_S = 10.0
NETWORK_ERRORS = (aiohttp.ClientError, OSError)

Failure = Literal[
    "unavailable",  # not carried out; may work later
    "unanswered",  # perhaps carried out
    "interrupted",  # perhaps carried out, by a server that says it failed
    "rate_limited",
    "bad_token",  # works again once the operator steps in
    "refused",  # final
]

log = structlog.get_logger()


class CallError(Exception):
    """Its text holds no secret, no URL and no response body."""

    def __init__(
        self,
        failure: Failure,
        reason: str,
        *,
        code: str = "",
        wait_s: float | None = None,
        advice: str = "",
    ) -> None:
        super().__init__(redact(reason))
        self.failure = failure
        self.code = code
        """The platform's own name or number for the error."""
        self.wait_s = wait_s
        self.advice = advice
        """The cure, where only the operator can supply it."""

    @classmethod
    def from_network(cls, error: BaseException) -> "CallError":
        # This error names only the host and port, so its text holds no token.
        if isinstance(error, aiohttp.ClientConnectorError):
            return cls("unavailable", f"no connection ({error})")
        if isinstance(error, aiohttp.ConnectionTimeoutError | aiohttp.InvalidURL):
            return cls("unavailable", f"no connection ({type(error).__name__})")
        cause = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
        return cls("unanswered", f"no answer ({cause})")

    @property
    def may_pass(self) -> bool:
        return self.failure != "refused"

    @property
    def may_have_arrived(self) -> bool:
        return self.failure in ("unanswered", "interrupted")

    def before_sending(self) -> "CallError":
        """For a step that shows nothing in the chat, and so is safe to repeat."""
        return CallError("unavailable", str(self)) if self.may_have_arrived else self

    def outcome(self) -> Outcome:
        if self.failure == "refused":
            return Refused(str(self))
        if self.failure == "unanswered":
            return Uncertain(str(self))
        return RetryLater(str(self), self.wait_s, may_have_arrived=self.failure == "interrupted")

    def at_start(self, platform: str, setting: str, cure: str) -> Exception:
        if self.failure in ("bad_token", "refused"):
            return SetupError(f"{platform} refused {setting} ({self}). {cure}")
        return ConnectionError(f"Cannot reach {platform}: {self}")


class Pauses:
    """Routes that a platform has closed for a while. Calling one anyway can get a bot banned."""

    def __init__(self) -> None:
        self._until: LRUCache[str, tuple[float, CallError]] = LRUCache(maxsize=10_000)

    def add(self, route: str, error: CallError, seconds: float) -> None:
        self._until[route] = (time.monotonic() + seconds, error)

    def check(self, route: str) -> None:
        """Raise the error that closed it, with the time that is left."""
        if paused := self._until.get(route):
            until, error = paused
            if (wait_s := until - time.monotonic()) > 0:
                raise CallError(error.failure, str(error), wait_s=wait_s)


def failure_of_status(status: int) -> Failure:
    """For a status that does not come with the API's own verdict, such as a proxy's."""
    if status < 300:
        return "unanswered"
    return "interrupted" if status == 504 else "rate_limited" if status == 429 else "unavailable"


async def probe_before_repeat(call: Awaitable[object]) -> None:
    """There is only one repeat, so it is not spent while the platform answers nothing.

    `call` is any that changes nothing. However it fails, the outcome is `RetryLater`.
    """
    try:
        async with asyncio.timeout(PROBE_TIMEOUT_S):
            await call
    except TimeoutError as error:
        raise CallError.from_network(error).before_sending() from None
    except CallError as error:
        raise (
            error.before_sending() if error.may_pass else CallError("unavailable", str(error))
        ) from None


def activity_outcome(channel: str, error: Exception) -> RetryLater | None:
    """When typing or a preview fails, only a rate limit matters."""
    if isinstance(error, CallError) and error.failure == "rate_limited":
        return RetryLater(str(error), error.wait_s)
    log.debug("Could not show activity", channel=channel, reason=repr(error))
    return None


def until_it_works(
    what: str, *, on: type[Exception] = CallError, longest_wait_s: float = 30, vital: bool = True
) -> tenacity.AsyncRetrying:
    """Logs each error of that type, waits and tries again. A `SetupError` always ends it.

    Operators are told that nothing is received while a `vital` step of receiving fails.
    """
    backoff = tenacity.wait_exponential(multiplier=0.25, max=longest_wait_s)

    def error_of(attempt: tenacity.RetryCallState) -> CallError:
        error = attempt.outcome and attempt.outcome.exception()
        if isinstance(error, CallError):
            return error
        return CallError("unavailable", f"{type(error).__name__}: {error}")

    def report(attempt: tenacity.RetryCallState) -> None:
        error = error_of(attempt)
        facts = {"reason": str(error), "wait_s": attempt.upcoming_sleep}
        if vital and (trouble := health.receiving.get()):
            reason = f"{str(error).rstrip('.')}. {error.advice}".strip()
            trouble.note(reason, attempt.upcoming_sleep, is_certain=bool(error.advice))
        if error.advice:
            log.error(f"{what} failed. {error.advice}", **facts)
        else:
            log.warning(f"{what} failed, and will be tried again", **facts)

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(on)
        & tenacity.retry_if_not_exception_type(SetupError),
        wait=lambda attempt: error_of(attempt).wait_s or backoff(attempt),
        before_sleep=report,
    )
