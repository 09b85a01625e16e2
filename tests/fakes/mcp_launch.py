"""Ways to start the server in mcp_server.py."""

import asyncio
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

SCRIPT = Path(__file__).with_name("mcp_server.py")
TOOL_COUNT = 11


def command(*options):
    """For a bot file's `command`. The writing tools need NOTES_FILE in its `env`."""
    return (sys.executable, "-I", str(SCRIPT), *options)


@asynccontextmanager
async def http_server(*options, port=0, notes=""):
    """Yields the address for a bot file's `url`."""
    process = await asyncio.create_subprocess_exec(
        *command("--http", str(port), *options),
        stdout=asyncio.subprocess.PIPE,
        env={"NOTES_FILE": str(notes)},
    )
    try:
        yield (await process.stdout.readline()).decode().strip()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
