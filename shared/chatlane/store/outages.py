"""Makes all workers back off from a failing model together."""

from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script


class Outage(Struct, frozen=True):
    reason: str
    lasted_ms: int
    wait_ms: int
    """Until the next attempt is allowed."""
    waiting: int
    """Chats with unanswered messages."""


CHECK_MODEL: Script[Outage | None] = Script(__file__, "check_model", Outage | None)


async def outage_in_the_way(database: Database, model: str) -> Outage | None:
    """None if the caller may ask the model: it works, or this caller is the one to test it."""
    return await database.call(CHECK_MODEL, model=model)


async def report_outage(
    database: Database, model: str, reason: str, retry_after_s: float | None
) -> Outage:
    outage = await database.call(
        CHECK_MODEL, model=model, reason=reason, retry_after_ms=round((retry_after_s or 0) * 1000)
    )
    assert outage is not None
    return outage


async def end_outage(database: Database, model: str) -> None:
    await database.patiently(lambda: database.redis.delete(database.key("outage", model)))
