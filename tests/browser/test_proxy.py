"""The app under a base path, behind a real nginx with HTTPS, set up as docs/deployment.md says."""

import datetime
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import expect

from tests.support import Server, require, settle, wait_for

ROOT = Path(__file__).parents[2]
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
HOST = "shop.localhost"  # Chromium takes any such name to loopback, and Liftplan takes it for a public one
CONFIG = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log access.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
        proxy_bind 127.0.0.2;  # as from another container: uvicorn itself believes only a proxy on 127.0.0.1
        {location}
    }}
}}"""


def certificate():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(1))
    private = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    pem = serialization.Encoding.PEM
    return signed.sign(key, hashes.SHA256()).public_bytes(pem) + key.private_bytes(pem, *private)


@contextmanager
def proxy(folder, server):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    location = location.replace("127.0.0.1:8501", urlsplit(server.url).netloc)
    (folder / "site.pem").write_bytes(certificate())
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, location=location))
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_for(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None)
            yield f"https://{HOST}:{port}/liftplan"
        finally:
            nginx.terminate()


@pytest.fixture
def site(campaign, tmp_path):
    require(NGINX, "install nginx to run the proxy's test")
    env = {"STREAMLIT_SERVER_BASE_URL_PATH": "liftplan", "STREAMLIT_SERVER_ALLOWED_HOSTS": HOST}
    with Server(campaign.workspace.path, env=env) as server, proxy(tmp_path, server) as url:
        yield server, url


def test_logging_in_working_and_logging_out_through_the_proxy(browser, site, tmp_path):
    (server, url), context = site, browser.new_context(ignore_https_errors=True)
    page, token = context.new_page(), server.link.partition("token=")[2]
    page.set_default_timeout(60_000)
    direct = browser.new_context().request
    assert urlsplit(server.link).path == "/liftplan/" and direct.get(server.link).url == f"{server.url}/"
    assert direct.get(f"{server.url}/").ok
    # The second is the image's health check, which knows of no base path.
    for health in f"{url}/_stcore/health", server.url.replace("/liftplan", "/_stcore/health"):
        assert page.goto(health).text() == "ok"
    context.clear_cookies()

    page.goto(f"{url}/plan?campaign=1")
    expect(page.get_by_text("printed when it last started")).to_be_visible()
    for typed in "wrong", token:
        page.get_by_label("Access token").fill(typed)
        page.get_by_role("button", name="Log in").click()
    page.get_by_role("heading", name="Plan", level=1).wait_for()
    assert page.url == f"{url}/plan?campaign=1" and token not in (tmp_path / "access.log").read_text()
    cookies = {cookie["name"]: cookie for cookie in context.cookies()}
    assert all(cookie["secure"] for cookie in cookies.values()) and cookies["liftplan_login"]["httpOnly"]

    left_open = context.new_page()
    left_open.goto(url, timeout=60_000)
    with left_open.expect_download(timeout=60_000) as download:
        left_open.get_by_role("button", name="Export", exact=True).click(timeout=60_000)
    assert download.value.path().stat().st_size > 1000 and download.value.url.startswith(f"{url}/media/")

    settle(page)
    page.get_by_role("button", name="Log out").click()
    page.get_by_label("Access token").wait_for()
    context.add_cookies([cookies["liftplan_login"]])  # a copy of the cookie is worth nothing now
    assert page.goto(download.value.url).status == 401
    left_open.get_by_test_id("stSidebarNav").get_by_role("link", name="Plan").click()
    expect(left_open.get_by_test_id("stApp")).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    expect(left_open.get_by_role("heading", name="Plan", level=1)).to_have_count(0)

    page.goto(f"{url}/?token={token}")
    assert page.url.startswith(f"{url}/") and "token" not in page.url
    assert all(cookie["secure"] for cookie in context.cookies())
    context.close()
