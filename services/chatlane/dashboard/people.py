"""The page of users, groups and invitations."""

from aiohttp import web

from chatlane import operations
from chatlane.dashboard.pages import DATABASE, SETTINGS, back, form, render, whole_number
from chatlane.operations import people

MOST_ROWS = 200
LONGEST_INVITATION_DAYS = 365

routes = web.RouteTableDef()


@routes.get("/people")
async def people_page(request: web.Request) -> web.Response:
    database, search = request.app[DATABASE], request.query.get("search", "").strip()
    return render(
        request,
        "people",
        overview=await operations.read_overview(database),
        people=await people.read_people(database, search),
        allowed=sorted(request.app[SETTINGS].allowed_users),
        search=search,
        rows=MOST_ROWS,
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


@routes.post("/people/revoke")
async def revoke(request: web.Request) -> web.Response:
    name = (await form(request)).get("name", "")
    if not await people.revoke(request.app[DATABASE], name):
        return await back(request, "That was already revoked.")
    is_named = name in request.app[SETTINGS].allowed_users
    return await back(request, "Revoked." + " Remove it from CHATLANE_ALLOW too." * is_named)
