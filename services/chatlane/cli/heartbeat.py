"""A file whose age tells a container's health check that the service is well."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from chatlane.health import stalled_loops

BEAT_S = 5
STALE_S = 20


def heartbeat_file() -> Path:
    return Path(tempfile.gettempdir()) / f"chatlane-{os.getuid()}.alive"


def with_heartbeat(service: Callable[[], Awaitable[None]]) -> Callable[[], Awaitable[None]]:
    async def run() -> None:
        beating = asyncio.create_task(_beat())
        try:
            await service()
        finally:
            beating.cancel()

    return run


async def _beat() -> None:
    while True:
        if not stalled_loops():
            heartbeat_file().touch()
        await asyncio.sleep(BEAT_S)
