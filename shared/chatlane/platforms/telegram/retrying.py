"""Receiving never gives up: it says what went wrong, waits and tries again."""

import structlog
import tenacity

from chatlane.errors import SetupError
from chatlane.platforms.telegram.failures import ApiError
from chatlane.secrets import redact

log = structlog.get_logger()
_backoff = tenacity.wait_exponential(multiplier=0.25, max=10)


def _error_of(attempt: tenacity.RetryCallState) -> BaseException | None:
    return attempt.outcome.exception() if attempt.outcome else None


def _wait(attempt: tenacity.RetryCallState) -> float:
    error = _error_of(attempt)
    asked = error.parameters.retry_after if isinstance(error, ApiError) else None
    return asked or _backoff(attempt)


def _report(attempt: tenacity.RetryCallState) -> None:
    error = _error_of(attempt)
    facts = {"reason": redact(f"{type(error).__name__}: {error}"), "wait_s": attempt.upcoming_sleep}
    if isinstance(error, ApiError) and error.advice:
        log.error(f"Cannot receive from Telegram. {error.advice}", **facts)
    else:
        log.warning("Receiving from Telegram failed, and will be tried again", **facts)


until_it_works = tenacity.retry(
    retry=tenacity.retry_if_exception_type(Exception)
    & tenacity.retry_if_not_exception_type(SetupError),
    wait=_wait,
    before_sleep=_report,
)
