"""Recent group talk that was not addressed to the bot. It is kept only where an owner says so."""

from chatlane.broker.database import Database
from chatlane.messages import InboundMessage, Record

LONGEST_REMARK = 500


class Remark(Record, frozen=True):
    channel: str
    user: str
    name: str
    text: str

    @classmethod
    def of(cls, message: InboundMessage) -> "Remark":
        text = " ".join(message.text[:LONGEST_REMARK].split())
        return cls(message.channel, message.sender, message.sender_name, text)


async def is_listening(database: Database, room: str) -> bool:
    key = database.key("listening")
    return bool(await database.patiently(lambda: database.redis.sismember(key, room)))


async def set_listening(database: Database, room: str, *, on: bool) -> None:
    redis, rooms = database.redis, database.key("listening")
    if on:
        await database.patiently(lambda: redis.sadd(rooms, room))
    else:
        await database.patiently(lambda: redis.srem(rooms, room))
        await database.patiently(lambda: redis.delete(database.key("talk", room)))
