"""Type a message and see its plan. No model is asked, and nothing is stored."""

from aiohttp import web

from chatlane.dashboard.pages import BOT_FILE, SETTINGS, form, render
from chatlane.planner.turn import DECISION_WORDS

routes = web.RouteTableDef()


@routes.get("/playground")
@routes.post("/playground")
async def playground_page(request: web.Request) -> web.Response:
    fields, settings = await form(request), request.app[SETTINGS]
    text, is_group, is_reply = fields.get("text", ""), "group" in fields, "reply" in fields
    plan = None
    if text.strip():
        bot, budget = request.app[BOT_FILE].current(), settings.context_tokens // 2
        plan = bot.plan_turn(text, is_group=is_group, is_reply=is_reply, token_budget=budget)
    return render(
        request,
        "playground",
        bot=settings.bot or "the built-in assistant",
        text=text,
        is_group=is_group,
        is_reply=is_reply,
        plan=plan,
        decisions=DECISION_WORDS,
    )
