"""The downloads lane: files that accepted messages refer to."""

from collections.abc import Mapping

from msgspec.structs import asdict

from chatlane.db.database import Database
from chatlane.db.scripts import Script
from chatlane.lanes.leases import Claim, Claimed, Lease, LeaseArgs
from chatlane.pipeline.lanes import ChatLanes
from chatlane.settings import Settings

ENTRIES_AT_ONCE = 10


class ClaimDownloads(Claim, frozen=True):
    batch: int
    file_bytes: int
    cap_bytes: int


class Finish(LeaseArgs, frozen=True):
    entries: list[str]


FINISH = Script(__file__, "finish_downloads", Finish, bool)


class DownloadLanes(ChatLanes[Lease]):
    """One platform's files that wait to be fetched, as ingest sees them."""

    kind = "downloads"
    claim_script = Script(__file__, "claim_downloads", ClaimDownloads, Claimed[Lease])

    def __init__(self, database: Database, platform: str, settings: Settings) -> None:
        super().__init__(database, f"downloads:{platform}", settings.lease_seconds)
        self._settings = settings

    def claim_arguments(self, claim: Claim, held: Mapping[str, Lease]) -> Claim:
        return ClaimDownloads(
            **asdict(claim),
            batch=ENTRIES_AT_ONCE,
            file_bytes=self._settings.file_bytes,
            cap_bytes=self._settings.media_bytes,
        )

    async def finish(self, lease: Lease) -> None:
        entries = [entry.id for entry in lease.entries]
        await self.write(lease, FINISH, Finish(lease.channel, lease.token, entries))
