"""Who gets in. Every request passes here first, downloads and uploads included."""

import hashlib
import ipaddress
import json
import os
import secrets
from functools import cache
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks, is_host_allowed

from dashboard.serving import is_demo, oidc

LOGIN_COOKIE, VISITOR_COOKIE = "liftplan_login", "liftplan_visitor"
HEADERS = {
    # The page can load nothing from elsewhere, whatever text finds its way into it.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
LOGIN_PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Liftplan</title>
<body style="font: 1rem/1.5 system-ui; color-scheme: light dark; max-width: 28rem; margin: 15vh auto; padding: 1rem">
<h1>Liftplan</h1><p>{}</p><form><label>Access token <input name="token" type="password" autofocus></label>
<button>Log in</button></form></body></html>"""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_exposed() -> bool:
    """Whether anyone but this computer is meant to reach the app, directly or through a proxy."""
    return not all(map(is_loopback, [st.get_option("server.address"), *st.get_option("server.allowedHosts")]))


@cache
def token() -> str | None:
    """The access token, if this deployment needs one."""
    if is_demo() or oidc.is_configured():
        return None
    return os.environ.get("LIFTPLAN_TOKEN") or (secrets.token_urlsafe(24) if is_exposed() else None)


def _proof(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _check_token(request: HTTPConnection, secret: str) -> Response | None:
    offered = request.query_params.get("token")
    if (
        offered is not None
        and request.scope["type"] == "http"
        and secrets.compare_digest(_proof(offered), _proof(secret))
    ):
        response = RedirectResponse("./", 303)  # takes the token out of the address bar
        response.set_cookie(LOGIN_COOKIE, _proof(secret), httponly=True, secure=request.url.scheme == "https")
        return response
    if secrets.compare_digest(request.cookies.get(LOGIN_COOKIE, "").encode(), _proof(secret).encode()):
        return None
    hint = "Enter the token that Liftplan printed when it started."
    return HTMLResponse(LOGIN_PAGE.format(hint if offered is None else f"That token is wrong. {hint}"), 401)


def _refusal(request: HTTPConnection) -> Response | None:
    host, path = request.headers.get("host", ""), request.scope["path"]
    if path == "/_stcore/health":
        return None
    try:
        local, origin = is_loopback(urlsplit(f"//{host}").hostname), urlsplit(request.headers.get("origin", ""))
    except ValueError:
        return PlainTextResponse("This request is malformed.", 400)
    if not (is_host_allowed(host) if is_exposed() else local):
        return PlainTextResponse("Liftplan does not answer to this host name.", 400)
    if "origin" in request.headers and origin.netloc != host and "oauth2callback" not in path:
        return PlainTextResponse("Other sites may not call Liftplan.", 403)
    if secret := token():
        return _check_token(request, secret)
    # The pages ask for the OIDC login themselves; files do not pass through a page.
    if oidc.is_configured() and ("/media/" in path or "/upload_file/" in path):
        cookie = _get_signed_cookie_with_chunks(request.cookies, USER_COOKIE_NAME)
        if not oidc.admits(json.loads(cookie or "{}")):
            return PlainTextResponse("Log in first.", 401)
    return None


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if is_demo() and VISITOR_COOKIE not in request.cookies and "html" in headers.get("content-type", ""):
                    headers.append(
                        "set-cookie", f"{VISITOR_COOKIE}={secrets.token_hex()}; HttpOnly; Path=/; SameSite=Lax"
                    )
            await send(message)

        refusal = _refusal(request)
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await (refusal or self.app)(scope, receive, send_with_headers)
