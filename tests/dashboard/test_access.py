import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from dashboard.serving import oidc
from engine.store.workspace import Workspace
from tests.support import Server, wait_for

ROOT = Path(__file__).parents[2]
PRIVATE = [("GET", "/"), ("GET", "/media/0123.csv"), ("PUT", "/_stcore/upload_file/session/file")]


def client():
    session = requests.Session()
    session.trust_env = False
    return session


def opens_socket(server, **headers):
    try:
        with connect(f"ws{server.url[4:]}/_stcore/stream", additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@pytest.mark.parametrize("start", [None, ["-m", "streamlit", "run", str(ROOT / "dashboard/app.py"), "--server.port=0"]])
def test_by_default_only_this_computer_gets_in_and_stopping_leaves_nothing(tmp_path, start):
    with Server(tmp_path / "w", command=start and [sys.executable, *start], cwd=tmp_path) as server:
        app = psutil.Process(server.process.pid)
        page = client().get(server.url)
        assert page.ok and "default-src 'self'" in page.headers["content-security-policy"]
        assert {c.laddr.ip for c in app.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
        for method, path in PRIVATE:
            assert client().request(method, server.url + path, headers={"Host": "shop.example"}).status_code == 400
        assert opens_socket(server, Origin=server.url)
        assert not opens_socket(server, Origin="http://localhost:1")
        workers = wait_for(app.children)
    assert not any(worker.is_running() for worker in workers)
    assert "Traceback" not in server.last_output


def test_any_other_address_needs_the_printed_token(tmp_path):
    with Server(tmp_path, "--address", "0.0.0.0") as server:
        assert urlsplit(server.link).query.startswith("token=")
        for method, path in [*PRIVATE, ("GET", "/?token=wrong"), ("GET", "/?token=")]:
            assert client().request(method, server.url + path).status_code == 401
        assert not opens_socket(server) and not opens_socket(server, Cookie="liftplan_login=")
        assert client().get(f"{server.url}/_stcore/health").ok

        browser = client()
        page = browser.get(server.link)
        assert page.ok and "token" not in page.url
        assert opens_socket(server, Cookie=f"liftplan_login={browser.cookies['liftplan_login']}")


def test_a_proxy_host_needs_a_login_too_and_a_chosen_token_is_not_printed(tmp_path):
    env = {"STREAMLIT_SERVER_ALLOWED_HOSTS": "shop.example", "LIFTPLAN_TOKEN": "open sesame"}
    with Server(tmp_path, env=env) as server:
        proxied = {"headers": {"Host": "shop.example"}, "allow_redirects": False}
        assert client().get(server.url, **proxied).status_code == 401
        assert client().get(server.url, params={"token": "open sesame"}, **proxied).status_code == 303
        assert "sesame" not in server.output


def test_the_app_refuses_a_newer_workspace_in_one_line(tmp_path):
    Workspace(tmp_path).db.execute("PRAGMA user_version = 99")
    with pytest.raises(AssertionError, match="Upgrade Liftplan") as refusal, Server(tmp_path):
        pass
    assert "Traceback" not in str(refusal.value)


@pytest.mark.parametrize(
    ("user", "admitted"),
    [
        ({"email": "Buyer@Shop.example"}, True),
        ({"email": "one@agency.example"}, True),
        ({"email": "two@agency.example"}, False),
        ({"email": "buyer@notshop.example"}, False),
        ({"email": "buyer@shop.example", "email_verified": False}, False),
        ({"email": "buyer@shop.example", "is_logged_in": False}, False),
    ],
)
def test_only_listed_accounts_are_admitted(monkeypatch, user, admitted):
    monkeypatch.setenv("LIFTPLAN_USERS", "@shop.example, one@agency.example")
    assert oidc.admits({"is_logged_in": True} | user) is admitted
