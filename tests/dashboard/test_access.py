import re
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from packaging.requirements import Requirement
from packaging.version import Version
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from dashboard.serving import oidc
from engine import InputError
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
    env = {"STREAMLIT_SERVER_ALLOWED_HOSTS": "shop.example", "LIFTPLAN_TOKEN": "open sésame"}
    with Server(tmp_path, env=env) as server:
        proxied = {"headers": {"Host": "shop.example"}, "allow_redirects": False}
        form = client().get(server.url, **proxied)
        assert form.status_code == 401 and "printed" not in form.text and "sésame" not in server.output
        for token, status in [("open sésame", 303), ("open", 401), ("open sésame" + " " * 5000, 401)]:
            assert client().post(server.url, {"token": token}, **proxied).status_code == status

        def log_in(path="/", **headers):
            return client().post(server.url + path, {"token": "open sésame"}, headers=headers, allow_redirects=False)

        assert log_in("/plan?campaign=2&token=old").headers["location"] == "/plan?campaign=2"
        assert log_in("//plan").headers["location"] == "/plan"
        assert "Secure" not in log_in().headers["set-cookie"]
        # A proxy that does not say how it was reached: the browser does.
        assert "Secure" in log_in(Host="shop.example", Origin="https://shop.example").headers["set-cookie"]
        assert log_in(Origin="https://else.example").status_code == 403


def test_a_list_of_users_is_never_ignored(monkeypatch):
    monkeypatch.setenv("LIFTPLAN_USERS", "@shop.example")
    with pytest.raises(InputError, match="LIFTPLAN_USERS"):
        oidc.check_setup()


def test_streamlits_private_names_are_used_in_one_place_and_only_with_the_tested_release():
    private = re.compile(r"^\s*(from streamlit|import streamlit\.)(?!\.web\.cli import main)", re.MULTILINE)
    assert [path.name for path in (ROOT / "dashboard").rglob("*.py") if private.search(path.read_text())] == [
        "internals.py"
    ]
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    admitted, tested = next(need.specifier for need in needs if need.name == "streamlit"), Version(version("streamlit"))
    assert tested in admitted and f"{tested.major}.{tested.minor + 1}" not in admitted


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
        ({"email": "buyer@shop.example", "email_verified": "false"}, False),
        ({"email": "buyer@shop.example", "is_logged_in": False}, False),
    ],
)
def test_only_listed_accounts_are_admitted(monkeypatch, user, admitted):
    monkeypatch.setenv("LIFTPLAN_USERS", "@shop.example, one@agency.example")
    assert oidc.admits({"is_logged_in": True} | user) is admitted
