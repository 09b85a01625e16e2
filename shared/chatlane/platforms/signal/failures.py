"""What each failure of a call means. Nothing else reads statuses, codes or result types."""

from collections.abc import Sequence
from enum import StrEnum, auto

from chatlane.platforms.calls import CallError, Failure, failure_of_status
from chatlane.platforms.signal.schema import Result, RpcError

UNSTATED_WAIT_S = 60.0


class Code(StrEnum):
    """The errors that call for a reaction or advice of their own, as a `CallError.code`."""

    UNKNOWN_ACCOUNT = auto()
    WRONG_HOST = auto()
    WRONG_URL = auto()
    UNTRUSTED = auto()
    TOO_BIG = auto()


_Meaning = tuple[Failure, str]
_BY_CODE: dict[int, _Meaning] = {
    -1: ("refused", ""),  # The user has left Signal, the bot has left the group, or a file is gone.
    -4: ("refused", Code.UNTRUSTED),
    -5: ("rate_limited", ""),
    -32602: ("unavailable", Code.UNKNOWN_ACCOUNT),
}
_BY_STATUS: dict[int, _Meaning] = {
    400: ("unavailable", Code.UNKNOWN_ACCOUNT),
    **dict.fromkeys((401, 403, 404, 405), ("unavailable", Code.WRONG_URL)),
    413: ("refused", Code.TOO_BIG),
    421: ("unavailable", Code.WRONG_HOST),
}
# In a group the members can fail differently. Those whom a retry may reach come first.
_BY_RESULT: dict[str, _Meaning] = {
    "RATE_LIMIT_FAILURE": ("rate_limited", ""),
    "NETWORK_FAILURE": ("interrupted", ""),
    "IDENTITY_FAILURE": ("refused", Code.UNTRUSTED),
}
_SETUP_ADVICE: dict[str, str] = {
    Code.UNKNOWN_ACCOUNT: "Set SIGNAL_ACCOUNT to a number that is registered in signal-cli.",
    Code.WRONG_HOST: "Use the host and port of the daemon's --http option in SIGNAL_URL.",
    Code.WRONG_URL: "Point SIGNAL_URL at `signal-cli daemon --http`, without /api/v1.",
}
_TRUST = "The user's safety number has changed. If it is them, run `chatlane signal trust {}`."
_CHALLENGE = "Signal wants a captcha: run `chatlane signal challenge {} CAPTCHA_LINK`."
_ADVICE = _SETUP_ADVICE | {Code.UNTRUSTED: _TRUST.format("USER")}


def is_setup(error: CallError) -> bool:
    return error.code in _SETUP_ADVICE


def from_results(results: Sequence[Result]) -> CallError | None:
    """None if anybody has the message: sending it again would show it to them twice."""
    types = {result.type for result in results}
    if not types or "SUCCESS" in types:
        return None
    meaning = next((m for name, m in _BY_RESULT.items() if name in types), None)
    wait_s = max(result.retry_after_seconds or 0 for result in results)
    reason = ", ".join(sorted(types))
    if token := next((result.token for result in results if result.token), None):
        reason = f"{reason}. {_CHALLENGE.format(token)}"
        # Signal may ask for a day's wait, but solving the captcha ends that early.
        wait_s = min(wait_s, UNSTATED_WAIT_S)
    return _error(meaning or ("refused", ""), reason, wait_s or UNSTATED_WAIT_S)


def advice_for_unread(exception: str, user: str | None) -> str:
    """For a message that the daemon could not decrypt. It keeps one that has a new key."""
    return f". {_TRUST.format(user or 'USER')}" if "UntrustedIdentity" in exception else ""


def from_error(error: RpcError) -> CallError:
    # The code is -1 even when the network failed, so the results are asked first.
    if error.data and (detailed := from_results(error.data.response.results)):
        return detailed
    words = " ".join((error.message or "").split())[:300]
    meaning = _BY_CODE.get(error.code, ("unavailable", ""))
    return _error(meaning, f"{words} ({error.code})", UNSTATED_WAIT_S)


def from_status(status: int) -> CallError:
    return _error(_BY_STATUS.get(status, (failure_of_status(status), "")), f"HTTP {status}")


def _error(meaning: _Meaning, reason: str, wait_s: float | None = None) -> CallError:
    failure, code = meaning
    if advice := _ADVICE.get(code):
        reason = f"{reason}. {advice}"
    return CallError(
        failure, reason, code=code, wait_s=wait_s if failure == "rate_limited" else None
    )
