"""Who gets in. Every request passes here first, downloads and uploads included."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dashboard.serving import address, demo, internals, login, oidc

HEALTH, MEDIA, UPLOADS = "/_stcore/health", "/media/", "/_stcore/upload_file/"
POLICY_VIOLATION = 1008  # the code that a WebSocket closes with
HEADERS = {
    # The page can load nothing from elsewhere, whatever text finds its way into it.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = {"http": self._request, "websocket": self._socket}.get(scope["type"], self.app)
        await handler(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, route = Request(scope, receive), _route(scope)
        if _came_by_https(request):
            scope["scheme"] = "https"
        if route == HEALTH:  # with or without the base path, so that one check serves every deployment
            scope["path"], reply = address.base_path() + HEALTH, None
        else:
            reply = _stranger(request, route) or await login.answer(request, route) or _private_file(request, route)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_headers(request, message)
            await send(message)

        await (reply or self.app)(scope, receive, send_with_headers)

    async def _socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, closing = HTTPConnection(scope), {"type": "websocket.close", "code": POLICY_VIOLATION}
        if _stranger(request, _route(scope)) or not login.admits(request):
            return await send(closing)

        async def receive_until_logged_out() -> Message:
            message = await receive()
            if message["type"] != "websocket.receive" or login.admits(request):
                return message
            await send(closing)  # a tab that was left open
            return closing | {"type": "websocket.disconnect"}

        async def send_noting_downloads(message: Message) -> None:
            if demo.running and (file := internals.offered_file(message.get("bytes") or b"")):
                demo.running.downloads(request.cookies.get(demo.COOKIE, "")).add(file)
            await send(message)

        return await self.app(scope, receive_until_logged_out, send_noting_downloads)


def _route(scope: Scope) -> str:
    """The path below the base path."""
    base = address.base_path()
    return scope["path"].removeprefix(base) if scope["path"].startswith(f"{base}/") else scope["path"]


def _came_by_https(request: Request) -> bool:
    """A proxy speaks plain HTTP to the app. Anyone may claim this, since it only makes their own cookies stricter."""
    return any(request.headers.get(name, "").startswith("https") for name in ("x-forwarded-proto", "origin"))


def _stranger(request: HTTPConnection, route: str) -> Response | None:
    """The refusal of a request that was meant for another host, or made by another site."""
    host = request.headers.get("host", "")
    try:
        name, origin = urlsplit(f"//{host}").hostname, urlsplit(request.headers.get("origin", ""))
    except ValueError:
        return PlainTextResponse("This request is malformed.", 400)
    if not (internals.is_host_allowed(host) if address.is_exposed() else address.is_loopback(name)):
        return PlainTextResponse("Liftplan does not answer to this host name.", 400)
    if "origin" in request.headers and origin.netloc != host and route != "/oauth2callback":
        return PlainTextResponse("Other sites may not call Liftplan.", 403)
    return None


def _private_file(request: Request, route: str) -> Response | None:
    """Pages see to the OIDC login and to a visitor's privacy themselves. Files do not pass through a page."""
    is_file = route.startswith((MEDIA, UPLOADS))
    if is_file and oidc.is_configured() and not oidc.admits(internals.signed_in_user(request.cookies)):
        return PlainTextResponse("Log in first.", 401)
    if demo.running and route.startswith(MEDIA):
        own = demo.running.downloads(request.cookies.get(demo.COOKIE, ""))
        if route.removeprefix(MEDIA) not in own:
            return PlainTextResponse("File not found", 404)
    return None


def _add_headers(request: Request, message: Message) -> None:
    headers = MutableHeaders(scope=message)
    headers.update(HEADERS)
    if "html" in headers.get("content-type", "") and demo.running and not request.cookies.get(demo.COOKIE):
        cookie = f"{demo.COOKIE}={secrets.token_hex()}; HttpOnly; Path={address.base_path() or '/'}; SameSite=Lax"
        headers.append("set-cookie", cookie)
    if _route(request.scope).startswith(MEDIA):
        headers["Cache-Control"] = "private, no-store"  # or a proxy's cache could hand a list to someone else
    if request.scope["scheme"] == "https":
        cookies = headers.getlist("set-cookie")
        del headers["set-cookie"]
        for cookie in cookies:  # Streamlit's own too
            headers.append("set-cookie", cookie if "; secure" in cookie.lower() else f"{cookie}; Secure")
