"""Reads each document in a process of its own, where a hostile one can do no harm to chats."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress

from chatlane.worker.reading.errors import REFUSED, UnreadableError

AT_ONCE = 2


class Documents:
    def __init__(self, max_chars: int, max_seconds: float) -> None:
        self._max_chars = max_chars
        self._max_seconds = max_seconds
        self._places = asyncio.Semaphore(AT_ONCE)

    async def read(self, data: bytes, mime: str) -> str:
        try:
            async with self._places, asyncio.timeout(self._max_seconds):
                status, output = await self._run(data, mime)
        except TimeoutError:
            raise UnreadableError(
                f"reading it took over {self._max_seconds:g} seconds. Send a smaller part of it."
            ) from None
        if status == REFUSED:
            raise UnreadableError(output.decode())
        if status != 0:
            raise UnreadableError("the reader crashed on it. Save a new copy and send that.")
        return output.decode()

    async def _run(self, data: bytes, mime: str) -> tuple[int, bytes]:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.extraction"),
            *(mime, str(self._max_chars), str(self._max_seconds)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,  # Parsers quote the document in their warnings.
            env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C lets running turns finish, and so their reading.
        )
        try:
            output, _ = await process.communicate(data)
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
            status = await process.wait()
        return status, output
