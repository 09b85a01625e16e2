"""An adapter's durable notes."""

from collections.abc import Callable

from chatlane.broker.database import Database


class StoredState:
    def __init__(self, connected: Callable[[], Database], platform: str) -> None:
        """Adapters are made, and their settings checked, before Redis is started."""
        self._connected = connected
        self._platform = platform

    async def get(self, name: str) -> str | None:
        database = self._connected()
        key = database.key("adapter", self._platform)
        value = await database.patiently(lambda: database.redis.hget(key, name))
        return None if value is None else str(value.decode())

    async def set(self, name: str, value: str) -> None:
        database = self._connected()
        key = database.key("adapter", self._platform)
        await database.patiently(lambda: database.redis.hset(key, name, value))
