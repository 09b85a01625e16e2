"""The pages of users, groups and invitations, and of one person."""

from aiohttp import web

from chatlane import operations
from chatlane.dashboard.pages import (
    DATABASE,
    PAGE_ROWS,
    SETTINGS,
    back,
    form,
    offset_in,
    render,
    whole_number,
)
from chatlane.operations import moderation, people
from chatlane.operations.costs import costs_of_user

LONGEST_INVITATION_DAYS = 365

routes = web.RouteTableDef()


@routes.get("/people")
async def people_page(request: web.Request) -> web.Response:
    database, search = request.app[DATABASE], request.query.get("search", "").strip()
    offset = offset_in(request)
    return render(
        request,
        "people",
        overview=await operations.read_overview(database),
        people=await people.read_people(database, search, offset, PAGE_ROWS),
        only_owner=await moderation.only_owner(database),
        allowed=sorted(request.app[SETTINGS].allowed_users),
        effects=moderation.EFFECTS,
        search=search,
        offset=offset,
        rows=PAGE_ROWS,
    )


@routes.get("/person")
async def person_page(request: web.Request) -> web.Response:
    database, user = request.app[DATABASE], request.query.get("id", "").strip()
    return render(
        request,
        "person",
        person=await people.read_person(database, user),
        overview=await operations.read_overview(database),
        only_owner=await moderation.only_owner(database),
        allowed=request.app[SETTINGS].allowed_users,
        effects=moderation.EFFECTS,
        costs=await costs_of_user(database, user),
        names=await people.named_chats(database, user),
    )


@routes.post("/people/invite")
async def invite(request: web.Request) -> web.Response:
    fields = await form(request)
    days = whole_number(fields.get("days", ""), 1, LONGEST_INVITATION_DAYS)
    code_and_links = await people.invite(
        request.app[DATABASE],
        "owner" if fields.get("role") == "owner" else "member",
        days,
        fields.get("note", "").strip(),
    )
    text = "Pass this on now: it works once, and cannot be shown again."
    return await back(request, text, code_and_links)


@routes.post("/people/{action:revoke|block|unblock|erase}")
async def moderate(request: web.Request) -> web.Response:
    database, name = request.app[DATABASE], (await form(request)).get("name", "")
    match action := request.match_info["action"]:
        case "revoke":
            result = await moderation.revoke(database, request.app[SETTINGS], name)
        case "erase":
            result = await moderation.erase(database, name)
        case _:
            result = await moderation.set_blocked(database, name, blocked=action == "block")
    return await back(request, result.text, offer_block=result.can_still_write)
