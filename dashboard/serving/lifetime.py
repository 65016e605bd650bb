"""What starts and stops with the server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from dashboard.serving import workspace_path
from engine.store.workspace import Workspace
from engine.work.supervisor import Supervisor


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    workspace = Workspace(workspace_path())
    with Supervisor(lambda: [workspace]):
        print(f"Liftplan is at http://127.0.0.1:{st.get_option('server.port')}", flush=True)
        yield
