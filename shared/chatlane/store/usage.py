"""Tokens spent, by day and model. Turns and summaries charge them."""

import time
from collections import Counter, defaultdict

from chatlane.broker.database import Database
from chatlane.broker.inbox import Spending, Spent, Used, usage_day

WHOLE_BOT = "all"


async def used_today(database: Database, user: str) -> Used:
    key = database.key("usage", usage_day())
    counts = await database.patiently(lambda: database.redis.hmget(key, user, WHOLE_BOT))
    return Used(*(int(count or 0) for count in counts))


async def spending_of(database: Database, who: str, days: int) -> Spending:
    """Over the last `days` UTC days, today included."""

    async def read() -> list[dict[bytes, bytes]]:
        pipeline = database.redis.pipeline(transaction=False)
        for back in range(days):
            pipeline.hgetall(database.key("spend", usage_day(time.time() - back * 86_400), who))
        return list(await pipeline.execute())

    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for day in await database.patiently(read):
        for field, amount in day.items():
            name, _, model = field.decode().partition(" ")
            sums[model][name] += int(amount)
    return {model: Spent(**amounts) for model, amounts in sums.items()}
