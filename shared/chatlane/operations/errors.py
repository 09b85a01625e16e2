"""How an operator's request fails: at once, with the cause and the cure."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from redis.exceptions import RedisError

from chatlane.db.database import is_outage
from chatlane.secrets import redact


class OperationError(Exception):
    """The message is for the operator."""


class UnreachableError(OperationError):
    """The same request may work later."""


@asynccontextmanager
async def promptly(patience_s: float | None = None) -> AsyncIterator[None]:
    """Report trouble with Redis. `patience_s` also ends the calls that would wait it out."""
    try:
        async with asyncio.timeout(patience_s):
            yield
    except (RedisError, TimeoutError) as error:
        if isinstance(error, RedisError) and not is_outage(error):
            raise
        cause = redact(str(error)).rstrip(".") or "no answer in time"
        raise UnreachableError(
            f"Redis is unreachable or cannot store ({cause}). "
            "Check that it is running and has free memory and disk."
        ) from None
