"""What starts and stops with the server."""

import gc
import logging
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from streamlit import config

from dashboard.serving import access, demo, is_demo, oidc, workspace_path
from engine.errors import InputError, StorageError
from engine.store.workspace import Workspace
from engine.work.faults import log_fault
from engine.work.supervisor import Supervisor


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    # Streamlit would print an error's own text, which can quote a customer's data; `on_script_error` logs without it.
    logging.getLogger("streamlit.error_util").disabled = True
    with ExitStack() as stack:
        try:
            oidc.check_setup()
            stack.enter_context(_demo(stack) if is_demo() else _own())
        except (InputError, StorageError) as error:
            print(f"liftplan: {error}", file=sys.stderr, flush=True)
            stack.close()
            os._exit(1)  # any exception from here would reach the terminal as a traceback
        threading.Thread(target=_preload, daemon=True).start()
        _announce()
        yield


def _preload() -> None:
    import_module("engine.example.play")
    gc.freeze()  # or a full collection, walking every library, now and then stalls a page


def _own() -> Supervisor:
    workspace = Workspace(workspace_path())
    print(f"Campaigns are kept in {workspace.path}")
    return Supervisor(lambda: [workspace])


def _demo(stack: ExitStack) -> Supervisor:
    print("Preparing the demo's example and benchmark...", flush=True)
    config.set_option("server.maxUploadSize", demo.UPLOAD_MEGABYTES)
    demo.running = demo.Demo(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="liftplan-demo-"))))
    demo.running.prepare()
    return Supervisor(demo.running.workspaces, demo.JOB_LIMITS)


def _announce() -> None:
    address = st.get_option("server.address")
    host = "127.0.0.1" if address in (None, "0.0.0.0", "::") else f"[{address}]" if ":" in address else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    # A token that the owner chose stays out of the logs.
    login = f"/?token={access.token()}" if access.token() and not os.environ.get("LIFTPLAN_TOKEN") else ""
    link = f"{scheme}://{host}:{st.get_option('server.port')}{login}"
    print(f"Liftplan is at {link}  (Ctrl-C stops it)", flush=True)
    on_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if sys.stdout.isatty() and on_desktop and not access.is_exposed():
        threading.Timer(0.2, webbrowser.open, [link]).start()


def on_script_error(error: Exception) -> bool:
    from dashboard.widgets import ui

    refusal = isinstance(error, InputError | StorageError)
    st.error(ui.text(error if refusal else log_fault(demo.running.folder if demo.running else workspace_path(), error)))
    return True
