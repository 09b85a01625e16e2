"""Who spent the most. Reading it costs the same however many users there are."""

from collections import Counter
from typing import Literal

from chatlane.db.database import Database
from chatlane.features.usage.store import WHOLE_BOT, last_days

Payers = Literal["users", "chats"]
DAILY_LEADERS = 100
INDEX_BATCH = 1000


async def top_spenders(database: Database, payers: Payers, days: int, most: int) -> list[str]:
    """Candidates for the top of the last `days`, among those who led on one of them."""
    # A chat that has its user's id is ranked only as that user, which saves each turn a write.
    rankings = ("users", "chats") if payers == "chats" else ("users",)
    pipeline = database.redis.pipeline(transaction=False)
    for ranking in rankings:
        for day in last_days(days):
            key = database.key("spenders", day, ranking)
            pipeline.zrevrange(key, 0, max(DAILY_LEADERS, most) - 1, withscores=True)
    leaders, found = await pipeline.execute(), []
    for start in range(0, len(leaders), days):
        tokens: Counter[bytes] = Counter()
        for of_day in leaders[start : start + days]:
            tokens.update({payer: int(spent) for payer, spent in of_day})
        found += [payer.decode() for payer, _ in tokens.most_common(most)]
    return list(dict.fromkeys(found))


async def rank_earlier_usage(database: Database, days: int) -> None:
    """Ranks the users that an older version charged."""
    pipeline = database.redis.pipeline(transaction=False)
    keys = [
        (database.key("usage", d), database.key("spenders", d, "users")) for d in last_days(days)
    ]
    for usage, ranking in keys:
        pipeline.hlen(usage).zcard(ranking).pexpiretime(usage)
    facts = await pipeline.execute()
    for number, (usage, ranking) in enumerate(keys):
        payers, ranked, expires = facts[3 * number : 3 * number + 3]
        cursor = 0 if ranked < payers - 1 else None  # One payer is the whole bot.
        while cursor is not None:
            cursor, used = await database.redis.hscan(usage, cursor, count=INDEX_BATCH)
            used.pop(WHOLE_BOT.encode(), None)
            if used:
                await pipeline.zadd(ranking, used, gt=True).pexpireat(ranking, expires).execute()
            cursor = cursor or None
