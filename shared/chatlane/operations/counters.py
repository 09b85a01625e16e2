"""The counters that turns and deliveries add to. One that was never raised reads as 0."""

from collections import Counter

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script

TURN_OUTCOMES = ("answered", "stopped", "failed")

READ_SERIES: Script[list[dict[str, int]]] = Script(__file__, "read_series", list[dict[str, int]])


async def read_counters(database: Database) -> Counter[str]:
    """For all time."""
    stored = await database.redis.hgetall(database.key("stats"))
    return Counter({name.decode(): int(amount) for name, amount in stored.items()})


async def read_series(database: Database, steps: int, minutes: int) -> list[Counter[str]]:
    """The last `steps` periods of so many minutes, oldest first. They reach back a day."""
    series = await database.call_once(READ_SERIES, steps=steps, minutes=minutes)
    return [Counter(step) for step in series]


def turns_ended(counters: Counter[str]) -> int:
    return sum(counters[outcome] for outcome in TURN_OUTCOMES)
