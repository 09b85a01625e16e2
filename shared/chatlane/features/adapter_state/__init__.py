"""An adapter's durable notes."""

from collections.abc import Callable

from chatlane.db.database import Database
from chatlane.db.keys import Key
from chatlane.db.scripts import Args, Script
from chatlane.extension import Feature


class SetNote(Args, frozen=True):
    platform: str
    name: str
    value: str | None = None
    keep_s: int | None = None


SET_NOTE = Script(__file__, "set_note", SetNote, bool)


class StoredState:
    """The `AdapterState` that one platform's processes share."""

    def __init__(self, connected: Callable[[], Database], platform: str) -> None:
        """Adapters are made, and their settings checked, before Redis is started."""
        self._connected = connected
        self._platform = platform

    async def get(self, name: str) -> str | None:
        database = self._connected()
        value = await database.execute("GET", database.key("adapter", self._platform, name))
        return None if value is None else str(value.decode())

    async def set(self, name: str, value: str | None, *, keep_s: int | None = None) -> None:
        await self._connected().call(SET_NOTE, SetNote(self._platform, name, value, keep_s))


NOTE = Key(
    "adapter:<platform>:<name>",
    "string",
    "an adapter's note",
    "as the adapter says",
    erase="Adapters note ids and positions, and no text.",
)
FEATURE = Feature("adapter_state", keys=[NOTE])
