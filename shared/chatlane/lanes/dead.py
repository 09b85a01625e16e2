"""Getting rid of what deleted entries leave behind in `dead`."""

from typing import Literal

from chatlane.db.database import Database
from chatlane.db.keys import BATCH
from chatlane.db.scripts import Args, Script

Progress = Literal["more", "done", "changed"]


class Compact(Args, frozen=True):
    batch: int


COMPACT: Script[Compact, Progress] = Script(__file__, "compact_dead", Compact, Progress)


async def compact_dead(database: Database) -> None:
    while await database.call(COMPACT, Compact(BATCH)) != "done":
        pass
