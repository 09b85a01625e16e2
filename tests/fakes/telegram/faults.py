"""The ways in which a call can fail."""

from dataclasses import dataclass

from aiohttp import web


class ApiError(Exception):
    def __init__(self, status, description, **parameters):
        super().__init__(description)
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters

    def response(self):
        return web.json_response(self.body, status=self.status)


def bad_request(description, **parameters):
    return ApiError(400, f"Bad Request: {description}", **parameters)


@dataclass(frozen=True)
class Fault:
    """In order: wait `delay` seconds, carry the call out if `accepted`, then `ending`."""

    ending: str  # "answer", "error", "html", "hang" or "disconnect"
    accepted: bool = False
    delay: float = 0
    error: ApiError | None = None
    status: int = 502

    @classmethod
    def refuse(cls, status, description="Internal Server Error", **parameters):
        return cls("error", error=ApiError(status, description, **parameters))

    @classmethod
    def flood(cls, seconds):
        return cls.refuse(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)

    @classmethod
    def html(cls, status=502):
        """A proxy's error page."""
        return cls("html", status=status)

    @classmethod
    def hang(cls, *, accepted=False):
        """Keep the socket open and never answer."""
        return cls("hang", accepted=accepted)

    @classmethod
    def disconnect(cls, *, accepted=False):
        return cls("disconnect", accepted=accepted)

    @classmethod
    def slow(cls, seconds):
        """The call takes effect late, even if the client has given up by then."""
        return cls("answer", accepted=True, delay=seconds)


@dataclass
class Rule:
    """A fault that waits for its calls."""

    method: str
    fault: Fault
    chat: object
    times: float
    after: int
    hits: int = 0

    def strikes(self, method, chat):
        if self.method not in ("*", method) or self.chat not in (None, chat):
            return False
        if self.after:
            self.after -= 1
            return False
        if self.hits >= self.times:
            return False
        self.hits += 1
        return True

    def lift(self):
        self.times = 0
