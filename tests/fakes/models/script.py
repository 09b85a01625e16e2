"""What a fake model is told to do, and what it records of each request."""

import asyncio
import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

STAMPED = re.compile(r"(?P<added>.*?)<sent>(?P<stamp>[^<]*)</sent>(\n\n|\Z)", re.DOTALL)


class Moment(asyncio.Event):
    """An event that can itself be awaited."""

    def __await__(self):
        return self.wait().__await__()


@dataclass
class Reply:
    deltas: Iterable[str] = ()
    reasoning: Iterable[str] = ()
    calls: Iterable[tuple[str, Iterable[str]]] = ()
    """Each a tool's name and the pieces of its arguments."""
    finish: str | None = None
    """The provider's own word; by default the usual one."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    delay: float = 0
    """Seconds between events."""
    wait: float = 0
    """Seconds before the response starts."""
    ending: str = "finish"
    """After the deltas: finish, hang, close, reset or error."""
    raw: Iterable[bytes] | None = None
    """Sent as they are, in place of events."""
    status: int = 200
    message: str = ""
    error_type: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    when: str = ""
    """Only for a question that contains this."""
    times: float = 1
    started: Moment = field(default_factory=Moment)
    closed: Moment = field(default_factory=Moment)
    """The response is over, whichever side ended it."""
    _released: Moment = field(default_factory=Moment)
    _rest: tuple[str, ...] = ()

    def release(self, *deltas):
        """Let a hanging answer go on with these deltas and finish."""
        self._rest = deltas
        self._released.set()

    async def rest(self):
        await self._released
        return self._rest


@dataclass
class Asked:
    """One request, in the same terms for every protocol."""

    body: dict
    system: str = ""
    messages: list[tuple[str, str]] = field(default_factory=list)
    """(role, text), where the role is user, assistant, tool or system."""
    added: list[str] = field(default_factory=list)
    """What chatlane puts before each question, which `messages` and `question` leave out."""
    stamps: list[str] = field(default_factory=list)
    """When each question was sent."""
    images: list[tuple[str, bytes]] = field(default_factory=list)
    """(mime, data), from all messages."""
    tools: list[str] = field(default_factory=list)
    max_tokens: int | None = None
    path: str = ""
    key: str = ""
    client_port: int = 0
    status: int = 200
    started_at: float = field(default_factory=time.monotonic)
    ended_at: float | None = None

    def add(self, role, text):
        if role == "user" and (found := STAMPED.match(text)):
            text = text[found.end() :]
            self.added.append(found["added"])
            self.stamps.append(found["stamp"])
        self.messages.append((role, text))

    @property
    def question(self):
        return next((text for role, text in reversed(self.messages) if role == "user"), "")

    @property
    def tool_results(self):
        return [text for role, text in self.messages if role == "tool"]

    @property
    def text(self):
        """All that the model was shown."""
        return "\n".join(
            [self.system, *(text for _, text in self.messages), *self.added, *self.stamps]
        )

    @property
    def tokens(self):
        tools = json.dumps(self.body["tools"], separators=(",", ":")) if self.tools else ""
        return len(self.text + tools) // 4 + 1

    @property
    def is_probe(self):
        """Whether it is the tiny request by which chatlane tells an outage from a bad request."""
        return self.question == "Say OK." and not self.system
