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

from dashboard.serving import address, demo, internals, is_demo, login, oidc, workspace_path
from engine import Workspace
from engine.errors import InputError, StorageError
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
    internals.set_option("server.maxUploadSize", demo.UPLOAD_MEGABYTES)
    demo.running = demo.Demo(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="liftplan-demo-"))))
    demo.running.prepare()
    return Supervisor(demo.running.workspaces, demo.JOB_LIMITS)


def _announce() -> None:
    # A token that the owner chose stays out of the logs.
    query = f"?token={login.made_token()}" if login.made_token() else ""
    link = address.own_link() + query
    print(f"Liftplan is at {link}  (Ctrl-C stops it)", flush=True)
    if hosts := st.get_option("server.allowedHosts"):
        internals.set_option("server.allowedHosts", [*hosts, address.own_host()])  # or that link would be refused
        print(f"It also answers to {', '.join(hosts)}, at {address.base_path()}/{query}", flush=True)
    on_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if sys.stdout.isatty() and on_desktop and not address.is_exposed():
        threading.Timer(0.2, webbrowser.open, [link]).start()


def on_script_error(error: Exception) -> bool:
    from dashboard.widgets import ui

    refusal = isinstance(error, InputError | StorageError)
    st.error(ui.text(error if refusal else log_fault(demo.running.folder if demo.running else workspace_path(), error)))
    return True
