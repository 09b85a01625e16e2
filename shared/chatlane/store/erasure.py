"""Erases a user's text and media, from Redis and then from its append-only file."""

import structlog
from redis.exceptions import ResponseError

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script
from chatlane.store.reminders import forget_reminders

log = structlog.get_logger()

FORGET_IN_CHAT: Script[bool] = Script(__file__, "forget_in_chat", bool)
FORGET_STEP: Script[str | None] = Script(__file__, "forget_step", str | None)
FORGET_USER: Script[bool] = Script(__file__, "forget_user", bool)
PREPARE_REWRITE: Script[str | None] = Script(__file__, "prepare_rewrite", str | None)

REWRITE_EVERY_S = 600


async def is_known(database: Database, user: str) -> bool:
    keys = database.key("places", user), database.key("memory", user)
    return bool(await database.patiently(lambda: database.redis.exists(*keys)))


async def forget(database: Database, user: str) -> int:
    """Returns in how many chats the user had written. Safe to repeat, and done in small steps."""
    places = database.key("places", user)
    await forget_reminders(database, user)
    channels = await database.patiently(lambda: database.redis.smembers(places))
    for channel in channels:
        await database.call(FORGET_IN_CHAT, user=user, channel=channel.decode())
    # Again, because a turn that was running may just have set one.
    await forget_reminders(database, user)
    for index in ("media", "group_memories", "dead"):
        cursor: str | None = "0"
        while cursor := await database.call(FORGET_STEP, user=user, index=index, cursor=cursor):
            pass
    await database.call(FORGET_USER, user=user)
    return len(channels)


async def rewrite_if_due(database: Database) -> None:
    """Deleted text stays in the append-only file until that is rewritten."""
    request = await database.call(PREPARE_REWRITE, every_s=REWRITE_EVERY_S)
    if request is None:
        return
    try:
        await database.patiently(database.redis.bgrewriteaof)
    except ResponseError as error:
        log.warning("Erased text stays on disk until BGREWRITEAOF is run", error=str(error))
        return
    # A request that has come in meanwhile is left for the next time.
    await database.patiently(
        lambda: database.redis.srem(database.key("rewrites"), *request.split())
    )
