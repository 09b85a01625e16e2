"""What a prompt costs where prefixes are cached, and so when a chat's prompt should start afresh.

A sitting is a run of turns in which each prompt is the last one, its answer and what is new.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from msgspec import Struct

THREAD_TURNS = 6
"""A conversation that has not paused is always sent with so many of its last turns."""
LEANING_TURNS = 12
AFTER_PAUSE_TURNS, AFTER_PAUSE_TOKENS = 2, 400
LEAST_SAVING = 200
"""Sizes are estimates, so a restart must promise to save this many billed tokens."""


class Cache(Struct, frozen=True):
    """A model's prompt cache. Prices are multiples of that of an ordinary input token."""

    least_tokens: int = 0
    """A shorter prefix is not cached."""
    seconds: int = 300
    """How long a prefix stays after its last use."""
    read_price: float = 0.1
    write_price: float = 1.0

    def billed(self, tokens: float, read: float = 0, written: float = 0) -> int:
        """What a prompt costs, in ordinary tokens. `read` and `written` are parts of `tokens`."""
        return round(tokens - read - written + read * self.read_price + written * self.write_price)

    def expected(self, tokens: float, seen: float) -> int:
        """The same, for a prompt that is to be cached and begins with `seen` tokens that are."""
        read = min(seen, tokens) if seen >= self.least_tokens else 0
        return self.billed(tokens, read, tokens - read if tokens >= self.least_tokens else 0)

    def has_lapsed(self, gap_ms: int) -> bool:
        return 0 < self.seconds * 1000 < gap_ms


class Size(NamedTuple):
    tokens: int
    seen: int = 0
    """How many of them, from the start, the cache should hold."""


def is_restart_cheaper(cache: Cache, longer: Size, fresh: Size, *, turns: int) -> bool:
    """Whether a `fresh` prompt beats the `longer` one that carrying on would give.

    A restart is paid for at once, and saves a little on each later turn. Nobody knows how many
    will follow. Counting on half as many as the sitting's `turns` restarts a prompt that grows
    steadily at just the length that makes the average turn cheapest.
    """
    now = cache.expected(*longer) - cache.expected(*fresh)
    later = (longer.tokens - fresh.tokens) * cache.read_price * turns / 2
    return now + later > LEAST_SAVING


def fit_worth_the_cache(cache: Cache, seen: int) -> float:
    """How well a tool must fit a message to be added to a prompt with `seen` cached tokens.

    The model can search for a tool that is left out, and the cache is then lost only if it does.
    """
    loss = cache.expected(seen, 0) - cache.expected(seen, seen)
    return min(0.2 + loss / 20_000, 0.5) if loss > LEAST_SAVING else -inf


def are_all_tools_cheaper(tool_tokens: int, protected_tokens: int) -> bool:
    """Tools lead the prompt, so a list that varies keeps the instructions behind it uncached."""
    return tool_tokens <= 1.5 * protected_tokens


def is_worth_writing(cache: Cache, gaps_ms: Sequence[int]) -> bool:
    """Whether the next message is likely enough to come in time to repay the surcharge.

    `gaps_ms` are those between the chat's last messages. A new chat is given even odds.
    """
    in_time = sum(not cache.has_lapsed(gap) for gap in gaps_ms)
    chance = (in_time + 1) / (len(gaps_ms) + 2)
    return cache.seconds > 0 and chance * (1 - cache.read_price) > cache.write_price - 1


def turns_to_carry(cache: Cache, sizes: Sequence[int], fixed: int, *, after_pause: bool) -> int:
    """How many past turns an ordinary fresh prompt holds, if the bot file does not say.

    `sizes` are their tokens, newest first, and `fixed` is the rest of the prompt.
    """
    count = THREAD_TURNS
    while after_pause and count > AFTER_PAUSE_TURNS and sum(sizes[:count]) > AFTER_PAUSE_TOKENS:
        count -= 1
    # A prompt that is just too short to be cached is paid for twice. Another turn costs less.
    for more in range(count, LEANING_TURNS + 1) if cache.seconds else ():
        if fixed + sum(sizes[:more]) >= cache.least_tokens:
            is_little = sum(sizes[count:more]) <= (fixed + sum(sizes[:count])) / 2
            return more if is_little else count
    return count
