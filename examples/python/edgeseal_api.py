"""Calls edgeseal's REST API, with nothing but the standard library."""

import json
import os
import urllib.error
import urllib.request
from typing import Any

CONSOLE = os.environ.get("EDGESEAL_CONSOLE", "http://127.0.0.1:7070").rstrip("/")
TOKEN = os.environ.get("EDGESEAL_TOKEN", "").strip()
if not TOKEN:
    raise SystemExit("set EDGESEAL_TOKEN to a token from `edgeseal token add`")


class Problem(Exception):
    """A refusal. Its `code` is stable, and its message names the cause."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(body["detail"])
        self.status = body["status"]
        self.code = body["code"]
        self.cursor = body.get("cursor")


def call(method: str, path: str, body: object = None, idempotency_key: str = "") -> Any:
    request = urllib.request.Request(f"{CONSOLE}/api/v1{path}", method=method)
    request.add_header("Authorization", f"Bearer {TOKEN}")
    if idempotency_key:
        request.add_header("Idempotency-Key", idempotency_key)
    if body is not None:
        request.add_header("Content-Type", "application/json")
        request.data = json.dumps(body).encode()
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return None if response.status == 204 else json.load(response)
    except urllib.error.HTTPError as error:
        if error.headers.get_content_type() != "application/problem+json":
            raise
        raise Problem(json.load(error)) from None
    except urllib.error.URLError as error:
        cause = f"no console answers at {CONSOLE} ({error.reason}); see EDGESEAL_CONSOLE"
        raise ConnectionError(cause) from None
