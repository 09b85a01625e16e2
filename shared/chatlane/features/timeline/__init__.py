"""What became of each chat's messages, and counters for the whole bot. Neither holds any text."""

from functools import partial

from chatlane.db.database import Database
from chatlane.db.keys import NOT_PERSONAL, Key
from chatlane.db.scripts import Args, Script
from chatlane.extension import Feature

EXPIRE = Script(__file__, "expire", Args, bool)


async def _expire(database: Database, history_ms: int) -> None:
    await database.call(EXPIRE, Args())


_key = partial(Key, erase=NOT_PERSONAL)

FEATURE = Feature(
    "timeline",
    keys=[
        _key("timeline:<channel>", "list", "a chat's latest events", "48 hours idle"),
        _key("timelines", "zset", "the latest chats with events", "48 hours idle", expire=_expire),
        _key("failing:<queue>", "hash", "a count of failures in a row", "48 hours idle"),
        _key("alarm", "hash", "since when the bot has not been working", "until it works"),
        _key("stats:<minute>", "hash", "counters for one minute", "25 hours"),
        _key("stats", "hash", "counters for all time", "kept"),
    ],
)
