"""A chat's standing: what it is doing and what it has used."""

from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script


class ChatStatus(Struct, frozen=True):
    busy: bool
    entries: int
    why: str = ""
    """What a chat that has entries but is not busy is waiting for."""
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    context_offered: int = 0
    """Tokens of the whole bot file, summed over turns."""
    context_sent: int = 0
    plan: str = ""
    model: str = ""
    """Chosen with /model."""


READ_CHAT: Script[ChatStatus] = Script(__file__, "read_chat", ChatStatus)
DROP_WORK: Script[bool] = Script(__file__, "drop_work", bool)


async def has_work(database: Database, channel: str) -> bool:
    """Whether a message waits for its turn, or a reply to be sent."""
    streams = database.key("inbox", channel), database.key("outbox", channel)
    return bool(await database.patiently(lambda: database.redis.exists(*streams)))


async def drop_work(database: Database, channel: str) -> None:
    """Discard a chat's messages and replies. Nobody may be working on it."""
    await database.call(DROP_WORK, channel=channel)


async def choose_model(database: Database, channel: str, model: str, keep_ms: int) -> None:
    async def write() -> None:
        chat = database.key("chat", channel)
        await database.redis.pipeline().hset(chat, "model", model).pexpire(chat, keep_ms).execute()

    await database.patiently(write)


async def chat_status(database: Database, channel: str) -> ChatStatus:
    return await database.call(READ_CHAT, channel=channel)
