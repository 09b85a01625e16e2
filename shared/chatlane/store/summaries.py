"""Chats whose older turns are due to be summarised. A turn's commit marks them."""

from msgspec import Struct, field

from chatlane.broker.database import Database
from chatlane.broker.inbox import Spending, usage_day
from chatlane.broker.scripts import Script

RETRY_MS = 600_000


class Due(Struct, frozen=True):
    channel: str
    serial: int
    """Stands for this attempt: a /new, a /forget or another attempt after it makes it void."""
    model: str | None = None
    summary: str = ""
    turns: list[str] = field(default_factory=list)
    """Those that `summary` does not cover, as JSON."""


TAKE: Script[Due | None] = Script(__file__, "take_summary", Due | None)
SAVE: Script[bool] = Script(__file__, "save_summary", bool)


async def take_due(database: Database, slots: int) -> Due | None:
    """With a limit on model `slots`, only while one is free and no turn wants it."""
    return await database.call(TAKE, retry_ms=RETRY_MS, slots=slots or None)


async def save_summary(
    database: Database, due: Due, summary: str | None, user: str, spending: Spending
) -> bool:
    """With "", these turns are passed over. With None, they fall due again later."""
    return await database.call(
        SAVE,
        channel=due.channel,
        serial=due.serial,
        covered=len(due.turns),
        summary=summary,
        user=user,
        day=usage_day(),
        spending=spending,
    )
