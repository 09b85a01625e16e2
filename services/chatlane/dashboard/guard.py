"""Who may use the dashboard, and from where: the Host check, signing in, and CSRF."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler
from cachetools import TTLCache

from chatlane.dashboard.pages import SESSION, Session, back, form, render

SESSION_S = 12 * 3600
MOST_SESSIONS = 256
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


class Guard:
    def __init__(self, token: str, url: str | None) -> None:
        self._token = token
        self._origin = url and url.rstrip("/").lower()
        self._names = {"localhost", urlsplit(url or "//localhost").hostname}
        self._sessions: TTLCache[str, Session] = TTLCache(MOST_SESSIONS, SESSION_S)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/login", self._ask),
            web.post("/login", self._sign_in),
            web.post("/logout", self._sign_out),
        ]

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_our_host(request.host):
            raise web.HTTPMisdirectedRequest(
                text="To use the dashboard under this name, set CHATLANE_DASHBOARD_URL."
            )
        is_action = request.method not in ("GET", "HEAD")
        if is_action and not self._is_from_our_page(request):
            raise web.HTTPForbidden(
                text="This request came from another site. "
                "If that is your proxy, set CHATLANE_DASHBOARD_URL to its address."
            )
        if request.path == "/login" or request.match_info.route.resource is _static(request):
            return await handler(request)
        session = self._sessions.get(request.cookies.get(_cookie(request), ""))
        if not session:
            return await self._ask(request, status=401)
        if is_action and not _same((await form(request)).get("csrf", ""), session.csrf):
            raise web.HTTPForbidden(text="This form is out of date. Go back and reload the page.")
        request[SESSION] = session
        return await handler(request)

    def _is_our_host(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname
            return name in self._names or bool(ipaddress.ip_address(name or ""))
        except ValueError:
            return False

    def _is_from_our_page(self, request: web.Request) -> bool:
        """Browsers name the origin of every POST. Other clients carry nobody else's cookie."""
        return request.headers.get("Origin") in (None, f"http://{request.host}", self._origin)

    async def _ask(self, request: web.Request, status: int = 200) -> web.Response:
        return render(request, "login", status=status, wanted=str(request.rel_url), wrong=False)

    async def _sign_in(self, request: web.Request) -> web.Response:
        fields = await form(request)
        if not _same(fields.get("token", "").strip(), self._token):
            return render(request, "login", status=401, wanted=fields.get("back", ""), wrong=True)
        # A browser's tabs share one cookie, so a new session would outdate the others' forms.
        name = request.cookies.get(_cookie(request), "")
        if name not in self._sessions:
            # Browsers send a cookie to every port of a host, so it must not be the token itself.
            name = secrets.token_urlsafe(32)
            self._sessions[name] = Session(csrf=secrets.token_urlsafe(32))
        response = await back(request)
        is_https = request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            _cookie(request), name, httponly=True, samesite="Strict", secure=is_https
        )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        self._sessions.pop(request.cookies[_cookie(request)], None)
        return await back(request)


def _static(request: web.Request) -> object:
    return request.app.router["static"]


def _cookie(request: web.Request) -> str:
    """Named by port, so that two dashboards on one machine keep their sessions apart."""
    port = request.host.rpartition(":")[2]
    return f"chatlane{port}" if port.isascii() and port.isdigit() else "chatlane"


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
