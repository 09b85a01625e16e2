"""The files that users have sent."""

from chatlane.db.database import Database
from chatlane.db.keys import NOT_PERSONAL, Key, erase_by_scanning, expire_in_batches
from chatlane.db.scripts import Script
from chatlane.extension import Feature
from chatlane.lanes.leases import Entry, Lease, LeaseArgs
from chatlane.settings import DAY_MS, MEGABYTE, Settings

MISSING = "it did not arrive in time, or is no longer stored"
KEEP_DAYS = 7


class Store(LeaseArgs, frozen=True, kw_only=True):
    entry: str
    file: str
    user: str
    cap_bytes: int
    error: str | None = None


STORE = Script(__file__, "store", Store, bool)


def file_id(entry: Entry, position: int) -> str:
    """Names an attachment. A download shares its id with the inbox entry."""
    return f"{entry.id}:{position}"


async def store_file(
    database: Database,
    settings: Settings,
    download: Lease,
    entry: Entry,
    position: int,
    result: bytes | str,
) -> None:
    """Keep a file's bytes, or the reason that it is missing."""
    arguments = Store(
        channel=download.channel,
        token=download.token,
        entry=entry.id,
        file=file_id(entry, position),
        user=entry.user,
        cap_bytes=settings.media_mb * MEGABYTE,
        error=result if isinstance(result, str) else None,
    )
    await database.call(STORE, arguments, *([result] if isinstance(result, bytes) else []))


async def read_file(database: Database, file_id: str) -> bytes | str:
    """The file's bytes, or the reason that there are none."""
    key = database.key("media", file_id)
    data, error = await database.patiently(lambda: database.redis.hmget(key, "data", "error"))
    if data is not None:
        return bytes(data)
    return str(error.decode()) if error else MISSING


FEATURE = Feature(
    "media",
    keys=[
        Key(
            "media:<file>",
            "hash",
            "a file, or why it is missing",
            f"{KEEP_DAYS} days, or CHATLANE_MEDIA_MB",
            erase=erase_by_scanning(__file__, "erase"),
            expire=expire_in_batches(__file__, "expire", longest_ms=KEEP_DAYS * DAY_MS),
        ),
        Key("media", "zset", "files, by age", "with the file", erase=NOT_PERSONAL),
    ],
)
