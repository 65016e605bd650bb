"""The dashboard's entry: navigation and the campaign picker.

The engine is imported late, so that it loads while the browser fetches its scripts.
"""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from dashboard.serving import is_demo, login, oidc
from dashboard.serving.access import Gate
from dashboard.serving.lifetime import lifespan, on_script_error

STATIC = Path(__file__).parent / "static"
STEPS = {"data": "table", "plan": "tune", "batch": "group", "results": "monitoring", "target": "target"}


def page(name: str, icon: str) -> st.Page:
    return st.Page(f"views/{name}.py", title=name.title(), icon=f":material/{icon}:", default=name == "campaigns")


def pick_campaign() -> None:
    """The choice is kept in the address too, so that it survives a reload."""
    from dashboard.widgets import ui
    from engine import Campaign

    names = {campaign.id: name for name, campaign in Campaign.all(ui.workspace()).items()}
    linked = next((id for id in names if str(id) == st.query_params.get("campaign")), None)
    if st.session_state.get("campaign") not in names:
        if st.session_state.get("campaign") is not None:
            st.session_state.refusal = "The campaign that this tab showed has been deleted, so nothing was done to it."
        st.session_state.campaign = linked or next(iter(names), None)
    if names:
        st.session_state.picked = st.session_state.campaign
        st.sidebar.selectbox(
            "Open campaign",
            names,
            format_func=names.__getitem__,
            key="picked",
            on_change=lambda: st.session_state.update(campaign=st.session_state.picked),
        )
        if linked != st.session_state.campaign:
            st.query_params["campaign"] = str(st.session_state.campaign)


def main() -> None:
    from dashboard.widgets import ui

    st.set_page_config(page_icon=str(STATIC / "icon.svg"), layout="wide", initial_sidebar_state=240)
    st.logo(str(STATIC / "logo.svg"), size="large", icon_image=str(STATIC / "icon.svg"))
    current = st.navigation(
        {
            "": [page("campaigns", "folder_open")],
            "This campaign": [page(name, icon) for name, icon in STEPS.items()],
            "Methods": [page("benchmarks", "leaderboard")],
        }
    )
    st.set_page_config(page_title=f"{current.title} · Liftplan")
    st.html(STATIC / "style.css")
    st.session_state.page = current.title
    oidc.require_login()
    with ui.errors():
        pick_campaign()
        if is_demo():
            st.sidebar.caption(
                "This is a demo. Your workspace is private, and is deleted an hour after your last click."
            )
        if not oidc.is_configured():
            login.log_out_button()
        if message := st.session_state.pop("confirmation", None):
            st.toast(message, icon=":material/check_circle:", duration="long")
        st.session_state.shown_refusal = refusal = st.session_state.pop("refusal", None)
        notice = st.container(key="refusal")  # always there: if the page shifted, its open sections would fold away
        if refusal:
            notice.error(ui.text(refusal))
        current.run()


app = st.App(main, lifespan=lifespan, middleware=[Middleware(Gate)], on_script_error=on_script_error)

if __name__ == "__main__":  # as Streamlit's AppTest runs it; a server uses `app`
    main()
