"""A web app with a login of its own, which hands each logged-in browser an edgeseal invite."""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from edgeseal_api import CONSOLE, Problem, call

PASSWORD = os.environ.get("APP_PASSWORD") or secrets.token_urlsafe(9)


def invite_for(user: str) -> str:
    """Each browser is a client of its own, so that one can be revoked without the others."""
    client = {"name": f"{user}.{secrets.token_hex(4)}", "attributes": {"user": user}, "inviteTtlMs": 60_000}
    return str(call("POST", "/clients", client)["invite"])


class App(BaseHTTPRequestHandler):
    def log_in(self) -> str | None:
        """Stands in for your login system: it takes any plain user name with the one password."""
        try:
            pair = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        except ValueError:
            pair = b""
        user, _, password = pair.partition(b":")
        is_plain_name = re.fullmatch(rb"[a-z][a-z0-9]{0,31}", user)
        if is_plain_name and secrets.compare_digest(password, PASSWORD.encode()):
            return user.decode()
        self.answer(401, "text/plain", b"log in with a user name in lower case")
        return None

    def answer(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="notes"')
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        user = self.log_in()
        if not user:
            return
        if self.path == "/edgeseal.js":
            # Passed on from here, so that the console need not face the internet.
            with urllib.request.urlopen(f"{CONSOLE}/sdk/edgeseal.js", timeout=10) as sdk:
                self.answer(200, "text/javascript", sdk.read())
        elif self.path == "/user":
            self.answer(200, "application/json", json.dumps(user).encode())
        else:
            self.answer(200, "text/html", Path(__file__).with_name("index.html").read_bytes())

    def do_POST(self) -> None:
        user = self.log_in()
        if not user:
            return
        try:
            self.answer(200, "text/plain", invite_for(user).encode())
        except (OSError, Problem) as error:
            self.answer(502, "text/plain", str(error).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("APP_PORT", "8000"))), App)
    url = f"http://127.0.0.1:{server.server_port}/"
    print(f"Open {url} as any user, with the password {PASSWORD}", flush=True)
    server.serve_forever()
