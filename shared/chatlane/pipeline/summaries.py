"""Keeps a summary and charges for it, in one step."""

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Script
from chatlane.features.history.summaries import DueSummary
from chatlane.features.usage.store import Spending, usage_day


class SaveSummary(Args, frozen=True, kw_only=True):
    channel: str
    serial: int
    covered: int
    summary: str | None = None
    user: str
    day: str
    spending: Spending


SAVE = Script(__file__, "save_summary", SaveSummary, bool)


async def save_summary(
    database: Database, due: DueSummary, summary: str | None, user: str, spending: Spending
) -> bool:
    """With "", these turns are passed over. With None, they fall due again later."""
    arguments = SaveSummary(
        channel=due.channel,
        serial=due.serial,
        covered=len(due.turns),
        summary=summary,
        user=user,
        day=usage_day(),
        spending=spending,
    )
    return await database.call(SAVE, arguments)
