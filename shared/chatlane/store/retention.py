"""Deletes what has outlived its retention rule and has no expiry of its own."""

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script

EXPIRE: Script[int] = Script(__file__, "expire", int)

DAY_MS = 86_400_000
MEDIA_DAYS = 7
DEAD_DAYS = 30
BATCH = 100


async def apply_retention(database: Database, history_days: int) -> None:
    """Works in small steps, so that Redis keeps serving turns."""
    while await database.call(
        EXPIRE,
        history_ms=history_days * DAY_MS,
        media_ms=min(MEDIA_DAYS, history_days) * DAY_MS,
        dead_ms=min(DEAD_DAYS, history_days) * DAY_MS,
        batch=BATCH,
    ):
        pass
