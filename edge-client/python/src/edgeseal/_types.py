"""The values that both interfaces give and take."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Union

ErrorCode = Literal[
    # The worker refused a message or a subscription.
    "forbidden",
    "bad_topic",
    "too_large",
    "malformed",
    "expired",
    "retained_full",
    "already_replied",
    "too_many_subscriptions",
    "displaced",
    "refused",
    # The client cannot connect with this secret.
    "bad_access",
    "not_enrolled",
    "unknown_client",
    "revoked",
    "invite_used",
    "invite_expired",
    "secret_replaced",
    "wrong_suite",
    "name_taken",
    "group_full",
    "group_closed",
    # The link is down for now.
    "awaiting_approval",
    "unreachable",
    "disconnected",
    "busy",
    "too_many_sessions",
    "unsupported_version",
    # On this device.
    "bad_argument",
    "outbox_full",
    "dropped",
    "storage",
    "no_cipher",
    "handler_failed",
    "timeout",
    "aborted",
    "closed",
]
State = Literal["connecting", "online", "waiting", "stopped"]
Access = Union[str, bytes, Mapping[str, object], None]


class EdgesealError(Exception):
    """`code` is stable. The text names the cause and the remedy, and may be reworded."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code: ErrorCode = code

    def __str__(self) -> str:
        return str(self.args[1])


class ConnectOptions(TypedDict, total=False):
    folder: str | os.PathLike[str] | None
    name: str | None
    storage: Literal["durable", "memory"]
    wait: bool | None
    timeout_ms: float
    gateway: str | None
    ca_file: str | os.PathLike[str] | None
    outbox_messages: int
    outbox_bytes: int
    when_full: Literal["reject", "wait", "drop-oldest"]


class ContentOptions(TypedDict, total=False):
    content_type: str | None
    headers: Mapping[str, str] | None
    time_ms: float | None


class ReplyOptions(ContentOptions, total=False):
    ttl_ms: float | None


class PublishOptions(ReplyOptions, total=False):
    retain: bool


@dataclass(frozen=True)
class Status:
    state: State
    error: EdgesealError | None = None
    """Why the client is waiting, or has stopped."""
    retry_in_ms: int | None = None


@dataclass(frozen=True)
class Refused:
    """A message that no call waits for was refused, or dropped from a full outbox."""

    id: str
    topic: str
    error: EdgesealError


@dataclass(frozen=True)
class Ended:
    """The worker ended a subscription, or refused one that was made offline."""

    filter: str
    error: EdgesealError


@dataclass(frozen=True)
class Loss:
    """Deliveries that will never come. With `interrupted`, an unknown number were missed while away."""

    filter: str
    expired: int
    overflowed: int
    interrupted: bool


@dataclass(frozen=True)
class Delivery:
    """All of a message but the way to answer it, which differs between the interfaces."""

    id: str
    sender: str
    """Vouched for by the worker."""
    topic: str
    payload: bytes
    content_type: str
    headers: dict[str, str]
    time_ms: int
    """When it was captured, by the sender's clock."""
    received_at_ms: int
    """When it was stored, by the worker's clock."""
    retained: bool
    """It was published before this subscription began."""
    _origin: bytes = field(repr=False)

    @property
    def expects_reply(self) -> bool:
        return bool(self._origin)

    def text(self) -> str:
        return self.payload.decode(errors="replace")

    def json(self) -> Any:
        try:
            return json.loads(self.payload.decode("utf-8-sig"))
        except (ValueError, RecursionError) as cause:
            problem = f"the payload of {self.id} is not JSON; read it with text()"
            raise EdgesealError("malformed", problem) from cause
