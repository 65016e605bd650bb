"""Login through an identity provider, where Streamlit's secrets have an [auth] section."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import streamlit as st

from engine.errors import InputError

# Anyone can open an account with these, so a login there proves nothing by itself.
OPEN_PROVIDERS = (
    "accounts.google.com",
    *(f"microsoftonline.com/{who}" for who in ("common", "consumers", "organizations")),
)


@cache
def is_configured() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def _allowed() -> list[str]:
    return os.environ.get("LIFTPLAN_USERS", "").lower().replace(",", " ").split()


def check_setup() -> None:
    if _allowed() and not is_configured():
        raise InputError("LIFTPLAN_USERS is set, but .streamlit/secrets.toml has no [auth] section to log them in.")
    if is_configured() and not _allowed() and any(name in str(st.secrets["auth"]) for name in OPEN_PROVIDERS):
        raise InputError(
            "Anyone can have an account with this identity provider. "
            "Set LIFTPLAN_USERS to the e-mails or @domains that may log in."
        )


def admits(user: Mapping[str, Any]) -> bool:
    verified = str(user.get("email_verified", True)).lower() == "true"  # some providers send it as text
    email = str(user.get("email", "")).lower() if verified else ""
    listed = any(email == entry or (entry.startswith("@") and email.endswith(entry)) for entry in _allowed())
    return bool(user.get("is_logged_in")) and (listed or not _allowed())


def require_login() -> None:
    """End the page here unless the visitor may see it."""
    if not is_configured():
        return
    if admits(st.user):
        st.sidebar.button("Log out", on_click=st.logout, type="tertiary")
        return
    st.title("Liftplan")
    if st.user.is_logged_in:
        st.error("This account has no access. Ask whoever runs Liftplan to add it, or use another.")
    st.button("Log in", on_click=st.login, type="primary")
    st.stop()
