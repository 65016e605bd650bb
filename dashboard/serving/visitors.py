"""Whose workspace a browser session sees."""

import streamlit as st

from dashboard.serving import workspace_path
from engine.store.workspace import Workspace


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace(workspace_path())
    return st.session_state.workspace
