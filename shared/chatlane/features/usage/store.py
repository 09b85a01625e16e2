"""Tokens spent, by day and model. Turns and summaries charge them."""

import time
from collections import Counter, defaultdict

from msgspec import Struct

from chatlane.db.database import Database
from chatlane.settings import DAY_S

WHOLE_BOT = "all"


class Used(Struct, frozen=True):
    """Today's tokens."""

    user: int = 0
    bot: int = 0


class Spent(Struct):
    """Calls to one model, and their tokens."""

    calls: int = 0
    input: int = 0
    cached: int = 0
    """A part of `input`."""
    output: int = 0


Spending = dict[str, Spent]
"""By model."""


def usage_day(at: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))


async def used_today(database: Database, user: str) -> Used:
    key = database.key("usage", usage_day())
    counts = await database.patiently(lambda: database.redis.hmget(key, user, WHOLE_BOT))
    return Used(*(int(count or 0) for count in counts))


async def spending_of(database: Database, who: str, days: int) -> Spending:
    """Over the last `days` UTC days, today included."""

    async def read() -> list[dict[bytes, bytes]]:
        pipeline = database.redis.pipeline(transaction=False)
        for back in range(days):
            pipeline.hgetall(database.key("spend", usage_day(time.time() - back * DAY_S), who))
        return list(await pipeline.execute())

    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for day in await database.patiently(read):
        for field, amount in day.items():
            name, _, model = field.decode().partition(" ")
            sums[model][name] += int(amount)
    return {model: Spent(**amounts) for model, amounts in sums.items()}
