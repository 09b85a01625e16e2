"""The way back from `dead`."""

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Script


class Retry(Args, frozen=True):
    ids: list[str]


RETRY = Script(__file__, "retry", Retry, dict[str, int])


async def retry_dead(database: Database, ids: list[str]) -> dict[str, int]:
    """Queue these dead entries again, in this order. retry.lua says what it counts."""
    return await database.call_once(RETRY, Retry(ids))
