"""An adapter's durable notes."""

from collections.abc import Callable

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script

SET_NOTE: Script[bool] = Script(__file__, "set_note", bool)


class StoredState:
    def __init__(self, connected: Callable[[], Database], platform: str) -> None:
        """Adapters are made, and their settings checked, before Redis is started."""
        self._connected = connected
        self._platform = platform

    async def get(self, name: str) -> str | None:
        database = self._connected()
        key = database.key("adapter", self._platform, name)
        value = await database.patiently(lambda: database.redis.get(key))
        return None if value is None else str(value.decode())

    async def set(self, name: str, value: str | None, *, keep_s: int | None = None) -> None:
        await self._connected().call(
            SET_NOTE, platform=self._platform, name=name, value=value, keep_s=keep_s
        )
