"""The daily caps that workers apply. An operator's shell may not have the same settings."""

import msgspec

from chatlane.db.database import Database
from chatlane.db.scripts import to_json
from chatlane.settings import Settings


class DailyCaps(msgspec.Struct, frozen=True):
    """In tokens, or 0 for no cap."""

    bot: int
    user: int


def _caps_in(settings: Settings) -> DailyCaps:
    return DailyCaps(settings.bot_cap, settings.user_cap("member"))


async def publish_caps(database: Database, settings: Settings) -> None:
    meta, caps = database.key("meta"), to_json(_caps_in(settings))
    await database.patiently(lambda: database.redis.hset(meta, "caps", caps))


async def read_caps(database: Database, settings: Settings) -> DailyCaps:
    """Those of the worker that started last or, before any has, those in `settings`."""
    stored = await database.redis.hget(database.key("meta"), "caps")
    return msgspec.json.decode(stored, type=DailyCaps) if stored else _caps_in(settings)
