"""Reads the files that the downloads lane has stored."""

from chatlane.broker.database import Database

MISSING = "it did not arrive in time, or is no longer stored"


async def read_file(database: Database, file_id: str) -> bytes | str:
    """The file's bytes, or the reason that there are none."""
    key = database.key("media", file_id)
    data, error = await database.patiently(lambda: database.redis.hmget(key, "data", "error"))
    if data is not None:
        return bytes(data)
    return str(error.decode()) if error else MISSING
