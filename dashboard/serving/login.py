"""Logging in and out with the access token."""

import os
import secrets
from functools import cache
from html import escape
from urllib.parse import parse_qsl, quote

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from dashboard.serving import address, is_demo, oidc

COOKIE, LOG_OUT = "liftplan_login", "/logout"
FORM_BYTES = 4096
# With no action, the form posts to the page that was asked for.
PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Liftplan</title>
<body style="font: 1rem/1.5 system-ui; color-scheme: light dark; max-width: 28rem; margin: 15vh auto; padding: 1rem">
<h1>Liftplan</h1><p>{}</p><form method="post">
<label>Access token <input name="token" type="password" autocomplete="current-password" autofocus required></label>
<button>Log in</button></form></body></html>"""

_sessions: set[str] = set()  # the cookies of browsers that are logged in; a copy of one is useless after its log-out


def chosen_token() -> str | None:
    return os.environ.get("LIFTPLAN_TOKEN") or None


@cache
def made_token() -> str | None:
    """A token for this run, where others can reach the app and nothing else keeps them out."""
    needed = address.is_exposed() and not (chosen_token() or is_demo() or oidc.is_configured())
    return secrets.token_urlsafe(24) if needed else None


def token() -> str | None:
    """The access token, if this deployment needs one."""
    return chosen_token() or made_token()


def admits(request: HTTPConnection) -> bool:
    return not token() or request.cookies.get(COOKIE) in _sessions


async def answer(request: Request, route: str) -> Response | None:
    """The login's own reply to a request. None lets it through."""
    if not (secret := token()):
        return None
    posted = request.method == "POST"
    if posted and route == LOG_OUT:
        return _log_out(request)
    offered = request.query_params.get("token")  # the printed link
    if posted and "urlencoded" in request.headers.get("content-type", ""):
        offered = await _typed(request)
    if offered is not None and secrets.compare_digest(_bytes(offered), _bytes(secret)):
        return _log_in(request)
    if admits(request):
        return None
    hint = "Enter the token that Liftplan printed when it last started."
    if chosen_token():
        hint = "Enter the access token. Whoever runs Liftplan has it."
    return HTMLResponse(PAGE.format(hint if offered is None else f"That token is wrong. {hint}"), 401)


def log_out_button() -> None:
    """A form, since only a request of the browser's own can clear its cookie."""
    if token():
        action = escape(address.base_path() + LOG_OUT)
        st.sidebar.html(f'<form class="log-out" method="post" action="{action}"><button>Log out</button></form>')


def _bytes(text: str) -> bytes:
    return text.strip().encode(errors="replace")


async def _typed(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > FORM_BYTES:
            return ""
    return dict(parse_qsl(body.decode(errors="replace"))).get("token", "")


def _log_in(request: Request) -> Response:
    # One leading slash: with two, a browser would read the path as another site's name.
    path, query = quote(request.scope["path"].lstrip("/")), request.url.remove_query_params("token").query
    response = RedirectResponse(f"/{path}?{query}".removesuffix("?"), 303)
    if not admits(request):
        _sessions.add(session := secrets.token_urlsafe())
        response.set_cookie(COOKIE, session, path=address.base_path() or "/", httponly=True)
    return response


def _log_out(request: Request) -> Response:
    _sessions.discard(request.cookies.get(COOKIE, ""))
    response = RedirectResponse(address.base_path() + "/", 303)
    response.delete_cookie(COOKIE, path=address.base_path() or "/", httponly=True)
    return response
