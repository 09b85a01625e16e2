"""What chatlane needs of a Redis server, checked before any work starts."""

from typing import Any

from redis.exceptions import NoPermissionError, ResponseError

from chatlane.errors import SetupError

OLDEST_VERSION = "7.0"
# Lists what the Redis user is forbidden to do, without doing any of it.
FORBIDDEN = """
local prefix, forbidden = ARGV[1], {}
for _, command in ipairs({
  { "HSET", prefix .. "meta", "field", "value" },
  { "XADD", prefix .. "dead", "*", "field", "value" },
  { "BLPOP", prefix .. "wake:inbox", "1" },
  { "SET", "arq:job:any", "value" },
  { "PUBLISH", prefix .. "stop", "id" },
  { "SUBSCRIBE", prefix .. "stop" },
}) do
  if not redis.acl_check_cmd(unpack(command)) then
    table.insert(forbidden, command[1] .. " " .. command[2])
  end
end
return table.concat(forbidden, ", ")
"""


def release(version: str) -> tuple[int, ...]:
    """The major and minor number of a version, for comparing."""
    return tuple(int(part) for part in version.split(".")[:2])


async def check_server(redis: Any, prefix: str) -> None:
    """Raises `SetupError`, or redis-py's own error if the server cannot be asked."""
    rights = f"Give the user in REDIS_URL these rights: ~{prefix}* ~arq:* &{prefix}* +@all."
    try:
        info = await redis.info()  # arq asks too, and runs no timed job without an answer.
        version = str(info["redis_version"])
        if release(version) < release(OLDEST_VERSION):
            raise SetupError(
                f"Redis {version} is too old. Point REDIS_URL at {OLDEST_VERSION} or newer."
            )
        if info.get("cluster_enabled"):
            raise SetupError("Redis Cluster is not supported. Point REDIS_URL at a single primary.")
        if forbidden := await redis.eval(FORBIDDEN, 0, prefix):
            raise SetupError(f"Redis forbids {forbidden.decode()}. {rights}")
    except NoPermissionError as error:
        raise SetupError(f"Redis refuses a command ({error}). {rights}") from None
    except ResponseError as error:
        if "unknown command" not in str(error).lower():
            raise
        cause = str(error).partition(", with args")[0]
        raise SetupError(f"Redis lacks a command ({cause}). Turn it on in Redis.") from None
