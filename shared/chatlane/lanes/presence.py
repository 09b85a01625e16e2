"""Which consumers are alive."""

import msgspec

from chatlane.db.database import Database


class Presence(msgspec.Struct, frozen=True):
    """What a consumer says about itself with each renewal."""

    holder: str
    busy: int
    capacity: int
    detail: str
    """For a worker, its models."""
    slots: int = 0
    """The most lanes that all consumers together may hold; 0 for no limit."""
    trouble: str = ""
    """For ingest, why it cannot receive. For a worker, what is wrong with its bot file."""


async def live_consumers(database: Database, queue: str) -> list[Presence]:
    async def read() -> list[bytes | None]:
        holders = await database.redis.zrange(database.key("live", queue), 0, -1)
        keys = [database.key("consumer", holder.decode()) for holder in holders]
        return await database.redis.mget(keys) if keys else []

    records = await database.patiently(read)
    return [msgspec.json.decode(record, type=Presence) for record in records if record]
