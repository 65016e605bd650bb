"""Whose workspace a browser session sees, and under what name its changes are logged."""

import secrets

import streamlit as st

from dashboard.serving import demo, login, oidc, workspace_path
from engine import Workspace


def workspace() -> Workspace:
    if demo.running:
        cookie = st.context.cookies.get(demo.COOKIE)
        return demo.running.workspace(cookie or st.session_state.setdefault("visitor", secrets.token_hex()))
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace(workspace_path(), _user())
    return st.session_state.workspace


def _user() -> str | None:
    if oidc.is_configured():
        return str(st.user.get("email") or st.user.get("sub"))
    return f"token holder at {st.context.ip_address or 'this computer'}" if login.token() else None
