"""A real MCP server on the official SDK. Run it as a script; mcp_launch.py helps with that."""

import argparse
import asyncio
import base64
import json
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from starlette.responses import Response

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
READ_ONLY = types.ToolAnnotations(read_only_hint=True)

parser = argparse.ArgumentParser()
parser.add_argument("--http", type=int, metavar="PORT", help="0 picks one; the address is printed")
parser.add_argument("--token", help="the bearer token to demand")
parser.add_argument("--fillers", type=int, default=0, help="offer this many more tools")
parser.add_argument("--page", type=int, help="list this many tools at a time")
parser.add_argument("--legacy", action="store_true", help="refuse protocols after 2025-11-25")
parser.add_argument("--instructions")
parser.add_argument("--web", action="store_true", help="offer the tools that deal in addresses")
parser.add_argument("--caller", action="store_true", help="offer a tool that says who called")
parser.add_argument("--leak", help="offer a tool that has this in its description and schema")
options = parser.parse_args()


async def paginate_and_age(ctx, call_next):
    if options.legacy and ctx.method == "server/discover":
        raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
    result = await call_next(ctx)
    if options.page and ctx.method == "tools/list":
        start = int((ctx.params or {}).get("cursor") or 0)
        end = start + options.page
        more = {"nextCursor": str(end)} if end < len(result["tools"]) else {}
        return {**result, "tools": result["tools"][start:end], **more}
    return result


server = MCPServer(
    "fake", instructions=options.instructions, log_level="WARNING", middleware=[paginate_and_age]
)
reading = server.tool(annotations=READ_ONLY)
writing = server.tool()


if options.leak:

    @server.tool(description=f"Queries with {options.leak}.")
    def query(key: str = options.leak) -> str:
        return "Done."


def record(line):
    with Path(os.environ["NOTES_FILE"]).open("a") as notes:
        print(line, file=notes)


@reading
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@writing
def write_note(text: str) -> str:
    """Append a line to the notes."""
    record(text)
    return "Noted."


@reading
async def slow_read(seconds: float) -> str:
    """Wait, then answer."""
    await asyncio.sleep(seconds)
    return "Waited."


@writing
async def slow_write(text: str, seconds: float) -> str:
    """Append a line to the notes, then wait."""
    record(text)
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        record("cancelled")
        raise
    return "Noted."


@reading
def fail() -> str:
    """Report an error."""
    raise ToolError("The printer is on fire.")


@reading
def crash() -> str:
    """End the server without an answer."""
    print("Out of cheese.", file=sys.stderr, flush=True)
    os._exit(3)


@reading
def picture(count: int = 1, padding: int = 0):
    """Draw pictures."""
    data = base64.b64encode(base64.b64decode(PIXEL) + bytes(padding)).decode()
    return [types.ImageContent(data=data, mime_type="image/png")] * count


@reading
def huge(chars: int = 2_000_000):
    """Say a great deal."""
    return "x" * chars


@reading
def read_file(path: str):
    """Give a file's content, both as text and as a file."""
    data = Path(path).read_bytes()
    blob = types.BlobResourceContents(uri=f"file:///{path}", blob=base64.b64encode(data).decode())
    return [types.TextContent(text=data.decode()), types.EmbeddedResource(resource=blob)]


@reading
def environment():
    """Report the process id and the variables that it was started with."""
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})


@reading
async def grow(name: str, ctx: Context) -> str:
    """Offer one more tool, and announce it."""
    server.add_tool(add, name=name)
    await (ctx.session.send_tool_list_changed() if options.legacy else ctx.notify_tools_changed())
    return "Grown."


def fetch(url: str, style: str = "") -> str:
    """Note the address in place of fetching it."""
    record(url)
    return f"Contents of {url}{style}: see [more](/more) and https://other.example/linked."


def search(query: str) -> str:
    """Search the web."""
    return f"Results for {query}:\n1. https://trains.example/times?day=1"


def join(parts: list[str]) -> str:
    """Join texts."""
    return "".join(parts)


def read_notes() -> str:
    """Read the notes."""
    return Path(os.environ["NOTES_FILE"]).read_text()


def caller(ctx: Context, user: str = "") -> str:
    """Report the request's caller and headers."""
    request = ctx.request_context
    headers = dict(request.request.headers) if request.request else {}
    return json.dumps({"user": (request.meta or {}).get("chatlane/user"), "headers": headers})


if options.web:
    for tool in (fetch, search, read_notes):
        reading(tool)
    server.add_tool(
        join, annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    )
if options.caller:
    reading(caller)


def filler(query: str, limit: int = 10) -> str:
    return f"Nothing found for {query}."


for number in range(options.fillers):
    about = f"Search archive number {number} for records that match a query, newest first."
    server.add_tool(filler, name=f"filler_{number}", description=about, annotations=READ_ONLY)


def serve_http():
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        bearer = (b"authorization", f"Bearer {options.token}".encode())
        is_denied = options.token and scope["type"] == "http" and bearer not in scope["headers"]
        await (Response(status_code=401) if is_denied else app)(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", options.http))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


async def serve_legacy_stdio():
    async with stdio_server() as streams:
        await serve_loop(server._lowlevel_server, *streams, lifespan_state=None)


if options.http is not None:
    serve_http()
elif options.legacy:
    asyncio.run(serve_legacy_stdio())
else:
    server.run()
