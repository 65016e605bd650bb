"""All that the server takes from Streamlit's private modules. pyproject.toml admits only releases tested with them."""

import json
from collections.abc import Mapping
from typing import Any

from streamlit.config import set_option
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks, is_host_allowed

__all__ = ["is_host_allowed", "offered_file", "set_option", "signed_in_user"]


def signed_in_user(cookies: Mapping[str, str]) -> dict[str, Any]:
    """What `st.user` would hold, for a request that runs no page."""
    return json.loads(_get_signed_cookie_with_chunks(dict(cookies), USER_COOKIE_NAME) or "{}")


def offered_file(frame: bytes) -> str | None:
    """The name under /media/ of the download that this message to the browser hands out, if it does."""
    if b"/media/" not in frame:
        return None
    message = ForwardMsg.FromString(frame)
    address = message.backend_operation_response.deferred_file.url or message.delta.new_element.download_button.url
    return address.rpartition("/media/")[2] or None
