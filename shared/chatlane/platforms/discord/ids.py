"""Discord's ids, and chatlane's ids for Discord."""

from typing import NamedTuple, Self

PLATFORM = "discord"
_DIRECT = "dm"
_EPOCH_MS = 1_420_070_400_000


def qualified(*pieces: str) -> str:
    return ":".join((PLATFORM, *pieces))


def time_of(snowflake: str) -> float:
    return ((int(snowflake) >> 22) + _EPOCH_MS) / 1000


def snowflake_at(unix_time: float) -> int:
    return (int(unix_time * 1000) - _EPOCH_MS) << 22


class Address(NamedTuple):
    """A text channel, a thread or a direct chat. A server is one room."""

    guild: str | None
    id: str

    @classmethod
    def parse(cls, channel: str) -> Self:
        _, guild, number = channel.split(":")
        return cls(None if guild == _DIRECT else guild, number)

    @property
    def channel(self) -> str:
        return qualified(self.guild or _DIRECT, self.id)

    @property
    def room(self) -> str | None:
        return qualified(self.guild) if self.guild else None
