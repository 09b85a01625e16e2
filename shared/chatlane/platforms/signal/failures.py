"""What each failure of a call means. Nothing else reads statuses, codes or result types."""

from collections.abc import Sequence
from enum import Enum, auto

import aiohttp

from chatlane.platforms.signal.schema import Result, RpcError
from chatlane.secrets import redact

UNSTATED_WAIT_S = 60.0


class Failure(Enum):
    UNAVAILABLE = auto()
    """Not carried out: the daemon is away, or could not begin."""
    INTERRUPTED = auto()
    """Perhaps carried out: a connection further on failed."""
    UNANSWERED = auto()
    """Perhaps carried out: the request left, and no readable answer came."""
    RATE_LIMITED = auto()
    UNKNOWN_ACCOUNT = auto()
    WRONG_HOST = auto()
    WRONG_URL = auto()
    UNTRUSTED = auto()
    TOO_BIG = auto()
    REFUSED = auto()
    """The user has left Signal, the bot has left the group, or the file is gone."""


_FINAL = {Failure.UNTRUSTED, Failure.TOO_BIG, Failure.REFUSED}
_BY_CODE = {
    -1: Failure.REFUSED,
    -4: Failure.UNTRUSTED,
    -5: Failure.RATE_LIMITED,
    -32602: Failure.UNKNOWN_ACCOUNT,
}
_BY_STATUS = {
    400: Failure.UNKNOWN_ACCOUNT,
    401: Failure.WRONG_URL,
    403: Failure.WRONG_URL,
    404: Failure.WRONG_URL,
    405: Failure.WRONG_URL,
    413: Failure.TOO_BIG,
    421: Failure.WRONG_HOST,
    504: Failure.INTERRUPTED,
}
# In a group the members can fail differently. Those whom a retry may reach come first.
_BY_RESULT = {
    "RATE_LIMIT_FAILURE": Failure.RATE_LIMITED,
    "NETWORK_FAILURE": Failure.INTERRUPTED,
    "IDENTITY_FAILURE": Failure.UNTRUSTED,
}
_SETUP_ADVICE = {
    Failure.UNKNOWN_ACCOUNT: "Set SIGNAL_ACCOUNT to a number that is registered in signal-cli.",
    Failure.WRONG_HOST: "Use the host and port of the daemon's --http option in SIGNAL_URL.",
    Failure.WRONG_URL: "Point SIGNAL_URL at `signal-cli daemon --http`, without /api/v1.",
}
_ADVICE = _SETUP_ADVICE | {
    Failure.UNTRUSTED: "The user's safety number has changed: check it, then `signal-cli trust`.",
}
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


class DaemonError(Exception):
    def __init__(self, failure: Failure, reason: str, wait_s: float | None = None) -> None:
        advice = _ADVICE.get(failure)
        super().__init__(redact(f"{reason}. {advice}" if advice else reason))
        self.failure = failure
        self.wait_s = (wait_s or UNSTATED_WAIT_S) if failure is Failure.RATE_LIMITED else None
        self.may_pass = failure not in _FINAL
        self.is_setup = failure in _SETUP_ADVICE


def from_results(results: Sequence[Result]) -> DaemonError | None:
    """None if anybody has the message: sending it again would show it to them twice."""
    types = {result.type for result in results}
    if not types or "SUCCESS" in types:
        return None
    failure = next((f for name, f in _BY_RESULT.items() if name in types), Failure.REFUSED)
    wait_s = max(result.retry_after_seconds or 0 for result in results)
    return DaemonError(failure, ", ".join(sorted(types)), wait_s)


def from_error(error: RpcError) -> DaemonError:
    # The code is -1 even when the network failed, so the results are asked first.
    if error.data and (detailed := from_results(error.data.response.results)):
        return detailed
    words = " ".join((error.message or "").split())[:300]
    return DaemonError(_BY_CODE.get(error.code, Failure.UNAVAILABLE), f"{words} ({error.code})")


def from_status(status: int) -> DaemonError:
    return DaemonError(_BY_STATUS.get(status, Failure.UNAVAILABLE), f"HTTP {status}")


def from_exception(error: Exception) -> DaemonError:
    if isinstance(error, _NEVER_SENT):
        return DaemonError(Failure.UNAVAILABLE, f"no connection ({error})")
    cause = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
    return DaemonError(Failure.UNANSWERED, f"no answer ({cause})")
