"""A private, durable Redis in the data folder, for when `REDIS_URL` is not set."""

from chatlane.embedded_redis.binary import server_binary
from chatlane.embedded_redis.sharing import find, running

__all__ = ["find", "running", "server_binary"]
