"""The health and metrics endpoints."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from chatlane.db.database import Database
from chatlane.health import stalled_loops
from chatlane.operations.metrics import render_metrics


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
