"""Type a message and see its plan. No model is asked, and the message is not stored."""

from collections.abc import AsyncIterator

from aiohttp import web

from chatlane.dashboard.pages import BOT_FILE, SETTINGS, form, render
from chatlane.features.knowledge.library import Library
from chatlane.operations import Finding
from chatlane.operations.status import OLD_BOT_FILE
from chatlane.planner.router import route
from chatlane.planner.turn import DECISION_WORDS

LIBRARY = web.AppKey("library", Library)
PREVIEW_TOKENS = 2000

routes = web.RouteTableDef()


async def keep_library(app: web.Application) -> AsyncIterator[None]:
    """It reads no folder until somebody uses the playground."""
    async with Library(app[SETTINGS]) as app[LIBRARY]:
        yield


@routes.get("/playground")
@routes.post("/playground")
async def playground_page(request: web.Request) -> web.Response:
    fields, settings = await form(request), request.app[SETTINGS]
    text, is_group, is_reply = fields.get("text", ""), "group" in fields, "reply" in fields
    plan, found = None, {}
    if text.strip():
        bot, budget = request.app[BOT_FILE].current(), settings.context_tokens // 2
        plan = bot.plan_turn(text, is_group=is_group, is_reply=is_reply, token_budget=budget)
        if route(text).family != "simple_greeting":
            found = await request.app[LIBRARY].preview(bot.knowledge, text, PREVIEW_TOKENS)
    error = request.app[BOT_FILE].error()
    return render(
        request,
        "playground",
        bot=settings.bot or "the built-in assistant",
        broken=error and Finding("problem", OLD_BOT_FILE, error),
        text=text,
        is_group=is_group,
        is_reply=is_reply,
        plan=plan,
        found=found,
        decisions=DECISION_WORDS,
    )
