"""Slack's ids, and chatlane's ids for Slack."""

from typing import NamedTuple, Self

PLATFORM = "slack"


def qualified(*pieces: str) -> str:
    return ":".join((PLATFORM, *pieces))


def position_of(ts: str) -> int:
    """A `ts` has too many digits for a float."""
    return int(ts.replace(".", ""))


def position_at(unix_time: float) -> int:
    return int(unix_time * 10**6)


def ts_of(position: int) -> str:
    return f"{position // 10**6}.{position % 10**6:06}"


class Address(NamedTuple):
    """A conversation's top level, or one of its threads."""

    conversation: str
    thread: str | None = None

    @classmethod
    def parse(cls, channel: str) -> Self:
        return cls(*channel.split(":")[1:])

    @property
    def channel(self) -> str:
        return qualified(*filter(None, self))

    @property
    def is_direct(self) -> bool:
        return self.conversation.startswith("D")

    @property
    def room(self) -> str | None:
        return None if self.is_direct else qualified(self.conversation)
