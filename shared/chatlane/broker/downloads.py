"""The downloads lane: files that accepted messages refer to."""

from collections.abc import Mapping
from typing import Any

from chatlane.broker.database import Database
from chatlane.broker.lanes import Claimed, Entry, Lanes, Lease
from chatlane.broker.scripts import Script
from chatlane.settings import MEGABYTE, Settings

STORE_FILE: Script[bool] = Script(__file__, "store_file", bool)
FINISH: Script[bool] = Script(__file__, "finish_downloads", bool)

ENTRIES_AT_ONCE = 10


def file_id(entry: Entry, position: int) -> str:
    """Names an attachment. A download shares its id with the inbox entry."""
    return f"{entry.id}:{position}"


class DownloadLanes(Lanes[Lease]):
    kind = "downloads"
    claim_script = Script(__file__, "claim_downloads", Claimed[Lease])

    def __init__(self, database: Database, platform: str, settings: Settings) -> None:
        super().__init__(database, f"downloads:{platform}", settings.lease_seconds)
        self._cap_bytes = settings.media_mb * MEGABYTE

    def claim_args(self, held: Mapping[str, Lease]) -> dict[str, Any]:
        return {"batch": ENTRIES_AT_ONCE}

    async def store(self, lease: Lease, entry: Entry, position: int, result: bytes | str) -> None:
        """Keep a file's bytes, or the reason that it is missing."""
        await self.database.call(
            STORE_FILE,
            *([result] if isinstance(result, bytes) else []),
            error=result if isinstance(result, str) else None,
            channel=lease.channel,
            token=lease.token,
            entry=entry.id,
            file=file_id(entry, position),
            user=entry.user,
            cap_bytes=self._cap_bytes,
        )

    async def finish(self, lease: Lease) -> None:
        await self.write(lease, FINISH, entries=[entry.id for entry in lease.entries])
