"""The HTTP side of operating: listening on a port, and the health and metrics endpoints."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from yarl import URL

from chatlane.db.database import Database
from chatlane.errors import SetupError
from chatlane.health import stalled_loops
from chatlane.operations.metrics import render_metrics


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int, setting: str) -> AsyncIterator[str]:
    """Serve `app` for the length of the block, which gets its address."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise SetupError(
                f"Cannot listen on {host}:{port} ({error}). Change {setting}_HOST or "
                f"{setting}_PORT: each process on a machine needs a port of its own."
            ) from None
        bound, port = runner.addresses[0][:2]
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
        yield str(URL.build(scheme="http", host=reachable, port=port))
    finally:
        await runner.cleanup()


def health_app(database: Database) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        stalled = stalled_loops()
        body = {"healthy": not stalled, "stalled": stalled}
        return web.json_response(body, status=503 if stalled else 200)

    async def metrics(request: web.Request) -> web.Response:
        body = await render_metrics(database)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/metrics", metrics)])
    return app
