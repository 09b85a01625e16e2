"""What Slack's events leave out: people's names, and how a thread began."""

import asyncio
from collections.abc import Collection

from cachetools import TTLCache

from chatlane.platforms.decoding import decoded
from chatlane.platforms.feed import look_up
from chatlane.platforms.slack.api import Api
from chatlane.platforms.slack.ids import Address
from chatlane.platforms.slack.schema import Message

MOST_NAMES_PER_MESSAGE = 10


class Directory:
    """Look-ups run side by side, from the moment that a message arrives.

    A failed one is remembered too, or every message would wait for it.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self.names: TTLCache[str, str] = TTLCache(maxsize=10_000, ttl=3600)
        self._roots: TTLCache[Address, Message | None] = TTLCache(maxsize=1000, ttl=600)
        self._running: dict[str | Address, asyncio.Task[None]] = {}

    def ask(self, users: Collection[str], thread: Address | None) -> list[asyncio.Task[None]]:
        """Start on whatever is unknown: these names, and how the thread began."""
        unknown: list[str | Address] = [u for u in dict.fromkeys(users) if u not in self.names]
        del unknown[MOST_NAMES_PER_MESSAGE:]
        if thread and thread not in self._roots:
            unknown.append(thread)
        for what in unknown:
            if what not in self._running:
                self._running[what] = asyncio.create_task(self._find(what))
        return [self._running[what] for what in unknown]

    async def learn(self, users: Collection[str], thread: Address | None = None) -> None:
        if running := self.ask(users, thread):
            await asyncio.wait(running)

    def root_of(self, thread: Address) -> Message | None:
        return self._roots.get(thread)

    def close(self) -> None:
        for task in self._running.values():
            task.cancel()

    async def _find(self, what: str | Address) -> None:
        try:
            await (self._find_root(what) if isinstance(what, Address) else self._find_name(what))
        finally:
            del self._running[what]

    async def _find_root(self, thread: Address) -> None:
        query = {"channel": thread.conversation, "ts": thread.thread, "limit": 1}
        page = await look_up(self._api.call("conversations.replies", **query))
        self._roots[thread] = root = decoded(page["messages"][0], Message) if page else None
        if root and root.user and not thread.is_direct:
            self.ask([root.user], None)

    async def _find_name(self, user: str) -> None:
        found = await look_up(self._api.call("users.info", user=user))
        profile = found["user"].get("profile", {}) if found else {}
        self.names[user] = profile.get("display_name") or profile.get("real_name") or ""
