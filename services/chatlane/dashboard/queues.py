"""The overview, the list of work, and the pages about chats."""

from aiohttp import web

from chatlane import operations
from chatlane.dashboard.charts import SPANS, STEPS, draw_charts
from chatlane.dashboard.pages import DATABASE, PAGE_ROWS, back, form, one_of, render, whole_number

OVERVIEW_ROWS = 6
LAST_OFFSET = 10**9

routes = web.RouteTableDef()


@routes.get("/")
async def overview_page(request: web.Request) -> web.Response:
    database = request.app[DATABASE]
    span = one_of(request.query.get("span"), SPANS) or next(iter(SPANS))
    overview = await operations.read_overview(database, limit=OVERVIEW_ROWS)
    series = await operations.read_series(database, STEPS, SPANS[span])
    return render(
        request,
        "overview",
        overview=overview,
        findings=operations.explain_queues(overview),
        charts=draw_charts(series, SPANS[span]),
        span=span,
        spans=SPANS,
    )


@routes.get("/queues")
async def queues_page(request: web.Request) -> web.Response:
    kind = one_of(request.query.get("kind"), operations.KINDS)
    state = one_of(request.query.get("state"), operations.STATES)
    offset = whole_number(request.query.get("offset", "0"), 0, LAST_OFFSET)
    overview = await operations.read_overview(
        request.app[DATABASE], limit=PAGE_ROWS, offset=offset, kind=kind, state=state
    )
    return render(
        request, "queues", overview=overview, kind=kind, state=state, offset=offset, rows=PAGE_ROWS
    )


@routes.get("/chats")
async def chats_page(request: web.Request) -> web.Response:
    database, search = request.app[DATABASE], request.query.get("search", "").strip()
    return render(
        request,
        "chats",
        overview=await operations.read_overview(database),
        chats=await operations.recent_chats(database, PAGE_ROWS, search),
        search=search,
    )


@routes.get("/chat")
async def chat_page(request: web.Request) -> web.Response:
    database, channel = request.app[DATABASE], request.query.get("id", "").strip()
    chat = await operations.read_chat(database, channel)
    return render(
        request,
        "chat",
        overview=chat.overview,
        chat=chat,
        findings=operations.explain_chat(chat),
        said=await operations.read_texts(database, channel) if "text" in request.query else None,
    )


@routes.post("/stop")
async def stop(request: web.Request) -> web.Response:
    fields = await form(request)
    channel, turn = fields.get("chat", ""), fields.get("turn", "")
    stopped = await operations.stop_turn(request.app[DATABASE], channel, turn)
    return await back(
        request, "The turn is stopped." if stopped else "That turn had already ended."
    )
