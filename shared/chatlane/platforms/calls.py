"""How a call to a platform's HTTP API fails, and what the sender makes of it."""

from typing import Literal

import aiohttp
import structlog
import tenacity

from chatlane.adapter import Outcome, Refused, RetryLater, Uncertain
from chatlane.errors import SetupError
from chatlane.secrets import redact

# Connecting times out first, which tells "never sent" from "perhaps sent".
CALL_TIMEOUT = aiohttp.ClientTimeout(total=30, connect=10)
TRANSFER_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10)
NETWORK_ERRORS = (aiohttp.ClientError, OSError)

Failure = Literal[
    "unavailable",  # not carried out; may work later
    "unanswered",  # perhaps carried out
    "rate_limited",
    "bad_token",  # works again once the operator steps in
    "refused",  # final
]

log = structlog.get_logger()
_backoff = tenacity.wait_exponential(multiplier=0.25, max=30)


class CallError(Exception):
    """Its text holds no secret, no URL and no response body."""

    def __init__(
        self, failure: Failure, reason: str, *, code: str = "", wait_s: float | None = None
    ) -> None:
        super().__init__(redact(reason))
        self.failure = failure
        self.code = code
        """The platform's own name or number for the error."""
        self.wait_s = wait_s

    @classmethod
    def from_network(cls, error: BaseException) -> "CallError":
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return cls("unavailable", f"no connection ({type(error).__name__})")
        cause = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
        return cls("unanswered", f"no answer ({cause})")

    @property
    def may_pass(self) -> bool:
        return self.failure != "refused"

    def before_sending(self) -> "CallError":
        """For a step that shows nothing in the chat, and so is safe to repeat."""
        return CallError("unavailable", str(self)) if self.failure == "unanswered" else self

    def outcome(self) -> Outcome:
        if self.failure == "refused":
            return Refused(str(self))
        if self.failure == "unanswered":
            return Uncertain(str(self))
        return RetryLater(str(self), self.wait_s)

    def at_start(self, platform: str, setting: str, cure: str) -> Exception:
        if self.failure in ("bad_token", "refused"):
            return SetupError(f"{platform} refused {setting} ({self}). {cure}")
        return ConnectionError(f"Cannot reach {platform}: {self}")


def until_it_works(what: str) -> tenacity.AsyncRetrying:
    """Logs each `CallError`, waits and tries again. Any other error ends it."""

    def error_of(attempt: tenacity.RetryCallState) -> CallError:
        error = attempt.outcome and attempt.outcome.exception()
        assert isinstance(error, CallError)
        return error

    def report(attempt: tenacity.RetryCallState) -> None:
        facts = {"reason": str(error_of(attempt)), "wait_s": attempt.upcoming_sleep}
        log.warning(f"{what} failed, and will be tried again", **facts)

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(CallError),
        wait=lambda attempt: error_of(attempt).wait_s or _backoff(attempt),
        before_sleep=report,
    )
