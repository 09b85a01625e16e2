"""Rate limits that all processes share."""

from collections.abc import Sequence

from msgspec import Struct

from chatlane.adapter import Rate
from chatlane.db.database import Database
from chatlane.db.scripts import Args, Script


class Pace(Struct, frozen=True):
    granted: bool
    wait_ms: int
    """Before the call if it is granted, and otherwise before asking again."""


class PaceArgs(Args, frozen=True):
    rates: Sequence[Rate]
    longest_queue_ms: float


PACE = Script(__file__, "pace", PaceArgs, Pace)


async def pace(database: Database, rates: Sequence[Rate], longest_queue_s: float) -> Pace:
    """Ask to make one call, queueing for a shared bucket for up to `longest_queue_s`."""
    if not rates:
        return Pace(granted=True, wait_ms=0)
    return await database.call(PACE, PaceArgs(rates, longest_queue_s * 1000))
