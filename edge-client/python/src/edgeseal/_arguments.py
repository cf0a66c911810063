"""Checks the caller's values, and turns them into what the core takes."""

from __future__ import annotations

import inspect
import json
import math
import os
import ssl
from collections.abc import Mapping
from ctypes import c_char_p
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ._core import STORE_FILE, Extras, Outgoing
from ._types import Access, ContentOptions, Delivery, EdgesealError, ErrorCode, ReplyOptions

# The largest whole number that every client can read.
_LARGEST_MS = 2**53 - 1
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def require(valid: object, problem: str) -> None:
    if not valid:
        raise EdgesealError("bad_argument", problem)


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function)


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def check_positive(name: str, value: float | None) -> None:
    """None passes."""
    require(value is None or (_is_number(value) and value > 0), f"{name} must be a number above 0")


def seconds_of(timeout_ms: float | None) -> float | None:
    if timeout_ms is None:
        return None
    check_positive("timeout_ms", timeout_ms)
    # Python's locks cannot wait for much longer than this, which is 31 years.
    return None if timeout_ms > 10**12 else timeout_ms / 1000


def c_text(what: str, value: object, code: ErrorCode = "bad_argument") -> bytes:
    # C would take a NUL for the end, and so send something else than was given.
    if isinstance(value, str) and "\0" not in value:
        try:
            return value.encode()
        except UnicodeEncodeError:
            pass
    raise EdgesealError(code, f"{what} must be a string, with no NUL and no broken Unicode")


def _encode_payload(payload: object) -> tuple[bytes, bytes]:
    if isinstance(payload, (bytes, bytearray, memoryview)):
        return bytes(payload), b"application/octet-stream"
    try:
        if isinstance(payload, str):
            return payload.encode(), b"text/plain"
        return _to_json(payload).encode(), b"application/json"
    except (TypeError, ValueError, RecursionError) as cause:
        problem = f"the payload must be bytes, a string, or a value that JSON can hold: {cause}"
        raise EdgesealError("bad_argument", problem) from cause


def outgoing(
    topic: str,
    payload: object,
    origin: bytes | None = None,
    expects_reply: bool = False,
    /,
    *,
    retain: bool = False,
    ttl_ms: float | None = None,
    content_type: str | None = None,
    headers: Mapping[str, str] | None = None,
    time_ms: float | None = None,
) -> Outgoing:
    name = c_text("a topic", topic, "bad_topic")
    data, natural_type = _encode_payload(payload)
    kind = natural_type if content_type is None else c_text("content_type", content_type)
    if not (origin or expects_reply or retain or headers) and ttl_ms is None and time_ms is None:
        return name, data, kind, None

    extras = Extras(origin=origin, retain=bool(retain), expects_reply=expects_reply)
    check_positive("ttl_ms", ttl_ms)
    if ttl_ms is not None and ttl_ms <= _LARGEST_MS:
        extras.ttl_ms = math.ceil(ttl_ms)
    if time_ms is not None:
        require(
            _is_number(time_ms) and abs(time_ms) <= _LARGEST_MS, "time_ms must be milliseconds since 1970"
        )
        extras.time_ms = round(time_ms)
    if headers:
        require(isinstance(headers, Mapping), "headers must be a mapping of names to values")
        texts = [c_text("a header's name or value", text) for pair in headers.items() for text in pair]
        extras.headers = (c_char_p * len(texts))(*texts)
        extras.header_count = len(headers)
    return name, data, kind, extras


def reply(request: Delivery, payload: object, options: ReplyOptions) -> Outgoing:
    require(request.expects_reply, f"{request.id} is not a request; check expects_reply before replying")
    return outgoing(f"$replies/{request.id}", payload, request._origin, **options)


def request(topic: str, payload: object, timeout_ms: float, options: ContentOptions) -> Outgoing:
    check_positive("timeout_ms", timeout_ms)
    return outgoing(topic, payload, None, True, ttl_ms=timeout_ms, **options)


def access_text(access: Access) -> bytes:
    """Empty stands for the identity in storage."""
    try:
        if access is None or isinstance(access, bytes):
            return access or b""
        return (access if isinstance(access, str) else json.dumps({**access})).encode()
    except (TypeError, ValueError):
        problem = "access must be a link, or a credential as text or parsed; for a file, pass its contents"
        raise EdgesealError("bad_access", problem) from None


@dataclass
class Settings:
    """`ConnectOptions`, with their defaults."""

    folder: str | os.PathLike[str] | None = None
    name: str | None = None
    storage: str = "durable"
    wait: bool | None = None
    timeout_ms: float = 30_000
    gateway: str | None = None
    ca_file: str | os.PathLike[str] | None = None
    outbox_messages: int = 100_000
    outbox_bytes: int = 64 * 1024 * 1024
    when_full: str = "reject"

    def __post_init__(self) -> None:
        require(self.storage in ("durable", "memory"), 'storage must be "durable" or "memory"')
        choices = ("reject", "wait", "drop-oldest")
        require(self.when_full in choices, 'when_full must be "reject", "wait" or "drop-oldest"')
        is_url = isinstance(self.gateway, str) and self.gateway.startswith(("ws://", "wss://"))
        require(self.gateway is None or is_url, "gateway must be a ws: or wss: URL")
        check_positive("timeout_ms", self.timeout_ms)
        for option, most in ("outbox_messages", 2**32 - 1), ("outbox_bytes", 2**32 - 1):
            value = getattr(self, option)
            require(
                type(value) is int and 0 < value <= most, f"{option} must be a whole number from 1 to {most}"
            )
        for option in "folder", "ca_file":
            path = getattr(self, option)
            is_path = isinstance(path, (str, os.PathLike)) and path != "" and "\0" not in os.fsdecode(path)
            require(path is None or is_path, f"{option} must be a path")

    def tls(self) -> ssl.SSLContext | None:
        """None trusts the system's authorities."""
        if self.ca_file is None:
            return None
        try:
            # OpenSSL's own reading of a file would stop at a byte-order mark.
            text = Path(self.ca_file).read_bytes().decode("ascii", errors="ignore")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(cadata=text)
        except (OSError, ValueError) as cause:
            problem = f"ca_file {os.fspath(self.ca_file)} must hold certificates as PEM: {cause}"
            raise EdgesealError("bad_argument", problem) from cause
        return context

    def home(self, owner: str | None) -> Path | None:
        """The folder for the client that `owner` names, or with None for the one that was used last."""
        if self.storage == "memory":
            return None
        if self.folder is not None:
            return Path(self.folder).absolute()
        state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
        root = state.absolute() / "edgeseal-python"
        if owner is not None:
            return root / quote(owner, safe="").replace(".", "%2E")
        stores = sorted(root.glob(f"*/{STORE_FILE}"), key=os.path.getmtime)
        if not stores:
            raise EdgesealError(
                "not_enrolled", f"no identity is stored in {root}; pass an invite or a credential"
            )
        return stores[-1].parent
