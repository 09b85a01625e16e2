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
    """A failed look-up is remembered too, or every message would wait for it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.names: TTLCache[str, str] = TTLCache(maxsize=10_000, ttl=3600)
        self._roots: TTLCache[Address, Message | None] = TTLCache(maxsize=1000, ttl=600)

    async def learn(self, users: Collection[str]) -> None:
        if unknown := [user for user in dict.fromkeys(users) if user not in self.names]:
            await asyncio.gather(*map(self._learn, unknown[:MOST_NAMES_PER_MESSAGE]))

    async def root_of(self, thread: Address) -> Message | None:
        if thread not in self._roots:
            query = {"channel": thread.conversation, "ts": thread.thread, "limit": 1}
            page = await look_up(self._api.call("conversations.replies", **query))
            self._roots[thread] = decoded(page["messages"][0], Message) if page else None
        return self._roots.get(thread)

    async def _learn(self, user: str) -> None:
        found = await look_up(self._api.call("users.info", user=user))
        profile = found["user"].get("profile", {}) if found else {}
        self.names[user] = profile.get("display_name") or profile.get("real_name") or ""
