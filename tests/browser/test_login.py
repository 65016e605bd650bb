"""Logging in through a stand-in identity provider on loopback."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from engine import Campaign
from tests.support import Server, click, new_page


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        if address.path == "/authorize":
            query = dict(parse_qsl(address.query))
            server.nonce = query["nonce"]
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{urlencode({'code': 'c', 'state': query['state']})}")
            self.end_headers()
        else:
            endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            self.answer(
                {name: server.url + path for name, path in endpoints.items()}
                | {"issuer": server.url, "keys": [server.key.as_dict(private=False)]}
            )

    def do_POST(self):
        server, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": server.url, "aud": "liftplan", "sub": "1", "iat": now, "exp": now + 600}
        token = jwt.encode(
            {"alg": "RS256", "kid": "1"}, claims | {"nonce": server.nonce, "email": server.email}, server.key
        )
        self.answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url, server.key = f"http://127.0.0.1:{server.server_port}", RSAKey.generate_key(2048, {"kid": "1"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_oidc_guards_pages_and_downloads_and_signs_the_history(browser, provider, campaign, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text(
        f"""[auth]
        redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
        cookie_secret = "only-for-this-test-only-for-this-test"
        client_id = "liftplan"
        client_secret = "s"
        server_metadata_url = "{provider.url}/metadata"
        """
    )
    env = {"LIFTPLAN_USERS": "@shop.example"}
    with Server(campaign.workspace.path, "--port", str(port), env=env, cwd=tmp_path) as server:

        def log_in(email):
            provider.email, page = email, new_page(browser)
            page.goto(server.url)
            expect(page.get_by_role("button", name="Log in")).to_be_visible()
            expect(page.get_by_text("spring")).to_have_count(0)
            page.get_by_role("button", name="Log in").click()
            return page

        stranger = log_in("someone@else.example")
        expect(stranger.get_by_text("This account has no access")).to_be_visible()

        page = log_in("manager@shop.example")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export", exact=True).click()
        assert download.value.path().stat().st_size > 1000
        assert stranger.request.get(download.value.url).status == 401
        assert stranger.request.put(f"{server.url}/_stcore/upload_file/a/b").status == 401

        page.get_by_label("Campaign name").fill("autumn")
        click(page, "Create campaign")
        assert list(Campaign.open(server.workspace, "autumn").history()["who"]) == ["manager@shop.example"]
