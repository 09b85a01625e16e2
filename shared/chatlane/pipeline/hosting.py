"""Keeps the chats of a platform that has no servers of its own."""

from collections.abc import AsyncIterator, Sequence

import msgspec

from chatlane.adapter import Rate
from chatlane.db.database import Database
from chatlane.db.scripts import Args, Json, Script
from chatlane.features import transcripts
from chatlane.features.access.store import policy_of
from chatlane.features.media import load_file
from chatlane.hosting import Hosted, Line, News, Standing, VouchedRole
from chatlane.lanes.pacing import pace
from chatlane.messages import Activity
from chatlane.pipeline.lanes import has_work
from chatlane.pipeline.say import say
from chatlane.settings import MEGABYTE, Settings


class Admit(Args, frozen=True):
    policy: str
    user: str
    keep_ms: int
    role: VouchedRole | None = None
    admits: bool = False


class AddLine(Args, frozen=True, kw_only=True):
    channel: str
    event: str
    line: Json[Line]
    files: list[str] | None = None
    drains: bool = False
    cap_bytes: int
    keep_ms: int


class First(Args, frozen=True):
    event: str
    value: str


ADMIT = Script(__file__, "admit", Admit, Standing)
ADD_LINE = Script(__file__, "add_line", AddLine, bool)
FIRST = Script(__file__, "first", First, str)

_news = msgspec.json.Decoder(News)


def host_if_needed(adapter: object, database: Database, settings: Settings) -> None:
    if isinstance(adapter, Hosted):
        adapter.attach(RedisHost(database, settings))


class RedisHost:
    """The `Host`. Lines go into transcripts, and their files among all other files."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._policy = policy_of(settings)
        self.max_file_bytes = min(settings.file_mb, settings.media_mb) * MEGABYTE

    async def standing(self, user: str, vouched: VouchedRole | None) -> Standing:
        arguments = Admit(self._policy, user, self._settings.history_ms, vouched)
        return await self._database.call(ADMIT, arguments)

    async def admit(self, user: str, vouched: VouchedRole) -> Standing:
        arguments = Admit(self._policy, user, self._settings.history_ms, vouched, admits=True)
        return await self._database.call(ADMIT, arguments)

    async def add(self, channel: str, key: str, line: Line, contents: Sequence[bytes] = ()) -> None:
        is_command = line.text.startswith("/") and not contents
        arguments = AddLine(
            channel=channel,
            event=f"line:{channel}:{key}",
            line=Json(line),
            files=[f"{channel}:{file.id}" for file in line.files] or None,
            drains=line.message_id is None or is_command,
            cap_bytes=self._settings.media_mb * MEGABYTE,
            keep_ms=self._settings.history_ms,
        )
        await self._database.call(ADD_LINE, arguments, *contents)

    async def after(self, channel: str, position: str, count: int) -> list[tuple[str, Line]]:
        return await transcripts.read_after(self._database, channel, position, count)

    async def before(
        self, channel: str, position: str | None, count: int
    ) -> list[tuple[str, Line]]:
        return await transcripts.read_before(self._database, channel, position, count)

    async def file(self, channel: str, file_id: str) -> bytes | None:
        content = await load_file(self._database, f"{channel}:{file_id}")
        return content if isinstance(content, bytes) else None

    async def show(self, channel: str, activity: Activity) -> None:
        await transcripts.publish(self._database, News("activity", channel, activity))

    async def news(self) -> AsyncIterator[News]:
        async for message in self._database.subscribe(transcripts.NEWS):
            yield News("reset") if message is None else _news.decode(message)

    async def is_busy(self, channel: str) -> bool:
        return await has_work(self._database, channel)

    async def take_slot(self, rate: Rate) -> float:
        slot = await pace(self._database, [rate], 0)
        return 0 if slot.granted else slot.wait_ms / 1000

    async def first(self, name: str, value: str) -> str:
        return await self._database.call(FIRST, First(name, value))

    async def say(self, channel: str, text: str, key: str | None) -> bool:
        return await say(self._database, self._settings, channel, text, key)
