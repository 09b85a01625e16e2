"""Makes all workers back off from a failing model together."""

from collections.abc import Iterable

from msgspec import Struct

from chatlane.db.database import Database
from chatlane.db.keys import Key
from chatlane.db.scripts import Args, Script
from chatlane.extension import Feature


class Outage(Struct, frozen=True):
    reason: str
    lasted_ms: int
    wait_ms: int
    """Until the next attempt is allowed."""
    waiting: int
    """Chats with unanswered messages."""


class ModelOutage(Struct, frozen=True):
    """An outage as operators see it."""

    model: str
    reason: str
    since_ms: int


class Check(Args, frozen=True):
    model: str
    reason: str | None = None
    retry_after_ms: int = 0


CHECK_MODEL: Script[Check, Outage | None] = Script(__file__, "check", Check, Outage | None)


async def outage_in_the_way(database: Database, model: str) -> Outage | None:
    """None if the caller may ask the model: it works, or this caller is the one to test it."""
    return await database.call(CHECK_MODEL, Check(model))


async def report_outage(
    database: Database, model: str, reason: str, retry_after_s: float | None
) -> Outage:
    outage = await database.call(
        CHECK_MODEL, Check(model, reason, round((retry_after_s or 0) * 1000))
    )
    assert outage is not None
    return outage


async def end_outage(database: Database, model: str) -> None:
    await database.patiently(lambda: database.redis.delete(database.key("outage", model)))


async def read_outages(database: Database, models: Iterable[str]) -> list[ModelOutage]:
    outages = []
    for model in models:
        reason, since = await database.redis.hmget(database.key("outage", model), "reason", "since")
        if reason:
            outages.append(ModelOutage(model, reason.decode(), int(since)))
    return outages


OUTAGE = Key(
    "outage:<model>",
    "hash",
    "why a model fails, and when to try it again",
    "until it answers",
    erase="An error that one user's request provokes is no outage.",
)
FEATURE = Feature("outages", keys=[OUTAGE])
