"""What a turn with tools writes before its commit: its steps, and the approval that it uses."""

from typing import Literal

from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.broker.inbox import Spending, TurnLease, Used, usage_day
from chatlane.broker.scripts import Script, to_json


class Taken(Struct, frozen=True):
    outcome: Literal["taken", "foreign", "early", "gone"]
    json: str = ""


WRITE_JOURNAL: Script[Used | None] = Script(__file__, "write_journal", Used | None)
TAKE_APPROVAL: Script[Taken] = Script(__file__, "take_approval", Taken)


async def write_journal(
    database: Database, lease: TurnLease, record: object, spending: Spending, keep_ms: int
) -> Used | None:
    """Append to `lease.journal`. None if the turn has been stopped or its lease is lost."""
    encoded = to_json(record)
    used = await database.call(
        WRITE_JOURNAL,
        channel=lease.channel,
        token=lease.token,
        entry=lease.entries[0].id,
        user=lease.entries[0].user,
        day=usage_day(),
        spending=spending,
        position=len(lease.journal),
        record=encoded,
        keep_ms=keep_ms,
    )
    lease.journal.append(encoded)
    return used


async def take_approval(
    database: Database,
    lease: TurnLease,
    approval_id: str | None,
    sent_at: float | None,
    *,
    named: bool,
) -> Taken:
    """Without an id, the user's latest. `named` says that the user gave the id themselves."""
    entry = lease.entries[0]
    return await database.call(
        TAKE_APPROVAL,
        channel=lease.channel,
        token=lease.token,
        entry=entry.id,
        user=entry.user,
        id=approval_id,
        named=named,
        sent_ms=sent_at and sent_at * 1000,
    )
