"""Entries that were given up on: listing, retrying and dropping them."""

import re
from collections.abc import AsyncIterator, Sequence

from msgspec import Struct

from chatlane.db.database import Database
from chatlane.lanes.leases import time_of
from chatlane.operations.errors import OperationError
from chatlane.operations.texts import text_of
from chatlane.pipeline.retry import retry_dead

# Each step is short, so Redis keeps serving turns through a long job.
BATCH = 100
ID = re.compile(r"[0-9]{1,18}-[0-9]{1,18}")


class Dead(Struct, frozen=True, omit_defaults=True):
    id: str
    at: int
    kind: str
    """inbox for a message, outbox for a reply."""
    channel: str
    reason: str
    turn: str | None
    text: str | None = None


class DeadFilter(Struct, frozen=True):
    """An empty field lets everything through."""

    channel: str = ""
    kind: str = ""
    reason: str = ""
    """Part of it, in either case."""

    def allows(self, dead: Dead) -> bool:
        return (
            self.channel in ("", dead.channel)
            and self.kind in ("", dead.kind)
            and self.reason.casefold() in dead.reason.casefold()
        )


async def list_dead(
    database: Database,
    wanted: DeadFilter,
    limit: int,
    *,
    start: str | None = None,
    among: int | None = None,
    with_text: bool = False,
) -> list[Dead]:
    """Newest first, from the id `start`. `among` looks no further than so many entries."""
    found: list[Dead] = []
    examined = 0
    async for batch in _batches(database, start, with_text):
        found += filter(wanted.allows, batch)
        examined += len(batch)
        if len(found) >= limit or (among and examined >= among):
            break
    return found[:limit]


async def dead_ids(database: Database, wanted: DeadFilter, start: str | None = None) -> list[str]:
    """All that match, and are no newer than the id `start`."""
    batches = _batches(database, start, with_text=False)
    return [dead.id async for batch in batches for dead in batch if wanted.allows(dead)]


async def retry(database: Database, ids: Sequence[str]) -> int:
    """Queue them again in their first order, and say how many moved.

    The other parts of an album go too. A reply resumes at the part that failed.
    """
    return sum([await retry_dead(database, batch) for batch in _in_batches(ids)])


async def drop(database: Database, ids: Sequence[str]) -> int:
    key = database.key("dead")
    return sum([await database.redis.xdel(key, *batch) for batch in _in_batches(ids)])


def _checked(dead_id: str) -> str:
    if not ID.fullmatch(dead_id):
        raise OperationError(
            f"{dead_id!r} is not the id of a dead entry. Copy one, such as 1767225600000-0."
        )
    return dead_id


def _in_batches(ids: Sequence[str]) -> list[list[str]]:
    ordered = sorted(map(_checked, set(ids)), key=lambda id: [*map(int, id.split("-"))])
    return [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]


async def _batches(
    database: Database, start: str | None, with_text: bool
) -> AsyncIterator[list[Dead]]:
    key, cursor = database.key("dead"), _checked(start) if start else "+"
    while entries := await database.redis.xrevrange(key, cursor, "-", BATCH):
        yield [_decode(id.decode(), fields, with_text) for id, fields in entries]
        cursor = f"({entries[-1][0].decode()}"


def _decode(dead_id: str, fields: dict[bytes, bytes], with_text: bool) -> Dead:
    kind = fields[b"kind"].decode()
    turn = fields.get(b"entry" if kind == "inbox" else b"turn")
    return Dead(
        id=dead_id,
        at=time_of(dead_id),
        kind=kind,
        channel=fields[b"channel"].decode(),
        reason=fields[b"reason"].decode(),
        turn=turn.decode() if turn else None,
        text=text_of(fields[b"json"]) if with_text else None,
    )
