"""The C core, through binding/binding.c."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import weakref
from collections.abc import Iterator
from ctypes import byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Optional, cast

from ._primitives import PRIMITIVES
from ._types import Delivery, EdgesealError, ErrorCode, State

FRAME_BYTES = 1024 * 1024
STATES: tuple[State, ...] = ("connecting", "online", "waiting", "stopped")
SOCKET_OPEN = 1
STORE_FILE = "client.store"

_PATH = str(Path(__file__).with_name("libedgeseal.so"))
_library = ctypes.CDLL(_PATH, use_errno=True)
_MESSAGE = (c_char_p, c_char_p, c_size_t, c_char_p, c_void_p)


def _bind(name: str, result: Any, *arguments: Any, library: ctypes.CDLL = _library) -> Any:
    function = library[f"binding_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


_error_name = _bind("error_name", c_char_p, c_int)
_error_text = _bind("error_text", c_char_p, c_int)
_new = _bind("new", c_void_p, c_void_p, c_void_p, c_void_p, c_void_p)
_free = _bind("free", None, c_void_p)
_set_access = _bind("set_access", c_int, c_void_p, c_void_p, c_char_p, c_size_t)
_has_group_link = _bind("has_group_link", c_bool, c_void_p)
_start = _bind("start", c_int, c_void_p, c_char_p, c_char_p, c_uint64, c_uint32, c_bool)
_stop = _bind("stop", None, c_void_p)
_identity = _bind("identity", c_bool, c_void_p, c_void_p, c_void_p)
_pending = _bind("pending", c_uint32, c_void_p)
_progress = _bind("progress", c_uint64, c_void_p, c_void_p)
_take_events = _bind("take_events", c_int64, c_void_p, c_void_p)
_publish = _bind("publish", c_int, c_void_p, c_void_p, *_MESSAGE)
# This one keeps the GIL. To let go of it for each message would hand it to the client's thread, and so send
# each message in a frame of its own.
_offer = _bind("offer", c_char_p, c_void_p, *_MESSAGE, library=ctypes.PyDLL(_PATH))
_sync = _bind("sync", c_int, c_void_p)
_close = _bind("close", c_int, c_void_p)
_subscribe = _bind("subscribe", c_int, c_void_p, c_void_p, c_char_p, c_bool)
_unsubscribe = _bind("unsubscribe", c_int, c_void_p, c_uint32, c_bool)
_ack = _bind("ack", None, c_void_p, c_uint32, c_uint64)
_poll = _bind("poll", c_int, c_void_p, c_void_p)
_socket_changed = _bind("socket_changed", None, c_void_p, c_bool)
_receive = _bind("receive", None, c_void_p, c_char_p, c_size_t)
_output = _bind("output", c_size_t, c_void_p, c_void_p)

SUBPROTOCOL: str = _bind("subprotocol", c_char_p)().decode()


class Extras(ctypes.Structure):
    _fields_ = (
        ("headers", ctypes.POINTER(c_char_p)),
        ("header_count", c_size_t),
        ("origin", c_char_p),
        ("time_ms", c_int64),
        ("ttl_ms", c_uint64),
        ("retain", c_bool),
        ("expects_reply", c_bool),
    )


# Topic, payload, content type and the rest. A plain tuple, because one is made for every message.
Outgoing = tuple[bytes, bytes, bytes, Optional[Extras]]


class Kind(IntEnum):
    STATUS = 1
    RECEIPT = 2
    REFUSED = 3
    SUBSCRIBED = 4
    DELIVERY = 5
    LOSS = 6
    ENDED = 7
    REPLY = 8


_NUMBERS = struct.Struct("=14q")
_PART_SIZE = struct.Struct("=I")


class Event(NamedTuple):
    kind: int
    state: int
    error: int
    retry_in_ms: int
    subscription: int
    messages: int
    expired: int
    overflowed: int
    interrupted: int
    ack_token: int
    time_ms: int
    received_at_ms: int
    retained: int
    parts: list[bytes]

    @property
    def id(self) -> str:
        return self.parts[0].decode()

    @property
    def topic(self) -> str:
        return self.parts[1].decode(errors="replace")

    def delivery(self) -> Delivery:
        payload, content_type, origin = self.parts[2:5]
        texts = [part.decode(errors="replace") for part in self.parts[5:]]
        return Delivery(
            id=self.id,
            sender=self.id.rsplit("/", 2)[0],
            topic=self.topic,
            payload=payload,
            content_type=content_type.decode(errors="replace"),
            headers=dict(zip(texts[::2], texts[1::2])),
            time_ms=self.time_ms,
            received_at_ms=self.received_at_ms,
            retained=bool(self.retained),
            _origin=origin,
        )


def code_of(error: int) -> ErrorCode:
    return cast(ErrorCode, _error_name(error).decode())


def error_of(error: int, subject: str, cause: str | None = None) -> EdgesealError:
    return EdgesealError(code_of(error), f"{subject}: {cause or _error_text(error).decode()}")


def storage_error(subject: str, number: int) -> EdgesealError:
    causes = {
        errno.EWOULDBLOCK: "another client is using it; close that one, or give each a folder of its own",
        errno.EILSEQ: f"its {STORE_FILE} is damaged, or is from a newer version",
    }
    cause = causes.get(number, f"{os.strerror(number)} (as uid {os.geteuid()})")
    return EdgesealError("storage", f"{subject}: {cause}")


def _check(error: int, subject: str) -> None:
    if error:
        number = ctypes.get_errno() if code_of(error) == "storage" else 0
        raise storage_error(subject, number) if number else error_of(error, subject)


class Core:
    """Only `offer` and `pending` may be used from any thread."""

    def __init__(self) -> None:
        self._self = _new(*PRIMITIVES)
        if not self._self:
            raise MemoryError
        # At exit, a thread may still be using it.
        weakref.finalize(self, _free, self._self).atexit = False  # type: ignore[misc]
        self._buffer = ctypes.create_string_buffer(FRAME_BYTES)
        self.started = False

    def set_access(self, text: bytes) -> tuple[str, bool]:
        """Gives the name in it, and whether that is a group's."""
        words = c_char_p()
        error = _set_access(self._self, byref(words), text, len(text))
        name_or_problem = (words.value or b"").decode()
        if error:
            raise error_of(error, "cannot connect", name_or_problem)
        return name_or_problem, _has_group_link(self._self)

    def start(self, folder: Path | None, name: bytes | None, size: int, count: int, drop: bool) -> None:
        self._name = name  # the core may keep the pointer
        error = _start(self._self, folder and os.fsencode(folder), name, size, count, drop)
        try:
            if error and code_of(error) == "bad_access":
                raise error_of(error, f"cannot use {folder}", "it belongs to a client of another name")
            if error and name and code_of(error) == "bad_argument":
                rule = "use up to 64 letters, digits, dots, colons, dashes and underscores"
                raise error_of(error, "no client may have this name", rule)
            _check(error, f"cannot start from {folder or 'memory'}")
        except EdgesealError:
            self.stop()
            raise
        self.started = True

    def stop(self) -> None:
        self.started = False
        _stop(self._self)

    def identity(self) -> tuple[str, str, bool]:
        """The name, the gateway's URL, and whether this access has connected from this storage before."""
        name, gateway = c_char_p(), c_char_p()
        enrolled = _identity(self._self, byref(name), byref(gateway))
        return (name.value or b"").decode(), (gateway.value or b"").decode(errors="replace"), enrolled

    @property
    def pending(self) -> int:
        return int(_pending(self._self))

    def progress(self) -> tuple[int, int]:
        """How many messages have entered the outbox in this start, and how many have left it."""
        left = c_uint64()
        return _progress(self._self, byref(left)), left.value

    def events(self) -> Iterator[Event]:
        address = c_void_p()
        size = _take_events(self._self, byref(address))
        if size < 0:
            raise MemoryError
        data, at = ctypes.string_at(address, size), 0
        while at < size:
            *numbers, part_count = _NUMBERS.unpack_from(data, at)
            at += _NUMBERS.size
            parts = []
            for _ in range(part_count):
                start = at + _PART_SIZE.size
                at = start + _PART_SIZE.unpack_from(data, at)[0]
                parts.append(data[start:at])
            yield Event._make((*numbers, parts))

    def publish(self, message: Outgoing) -> str:
        topic, payload, content_type, extras = message
        id = c_char_p()
        error = _publish(
            self._self, byref(id), topic, payload, len(payload), content_type, extras and byref(extras)
        )
        if error:
            _check(error, f"cannot publish to {topic[:256].decode(errors='replace')!r}")
        return (id.value or b"").decode()

    def offer(self, message: Outgoing) -> str | None:
        """Publishes if that can be done at once. If not, `publish` will wait or say why."""
        topic, payload, content_type, extras = message
        id = _offer(self._self, topic, payload, len(payload), content_type, extras and byref(extras))
        return id.decode() if id else None

    def sync(self) -> None:
        _check(_sync(self._self), "cannot save the outbox")

    def close(self) -> None:
        _check(_close(self._self), "cannot save the outbox")

    def subscribe(self, filter: bytes, durable: bool) -> int:
        """The caller keeps `filter` alive until the subscription has ended."""
        handle = c_uint32()
        error = _subscribe(self._self, byref(handle), filter, durable)
        _check(error, f"cannot subscribe to {filter[:256].decode(errors='replace')!r}")
        return handle.value

    def unsubscribe(self, handle: int, keep: bool) -> None:
        _check(_unsubscribe(self._self, handle, keep), "cannot unsubscribe")

    def ack(self, handle: int, token: int) -> None:
        _ack(self._self, handle, token)

    def poll(self) -> tuple[int, int]:
        """What to do with the socket, and how many milliseconds may pass until the next call."""
        wait_ms = c_uint32()
        return _poll(self._self, byref(wait_ms)), wait_ms.value

    def socket_changed(self, is_open: bool) -> None:
        _socket_changed(self._self, is_open)

    def receive(self, data: bytes) -> None:
        _receive(self._self, data, len(data))

    def output(self) -> bytes:
        return ctypes.string_at(self._buffer, _output(self._self, self._buffer))
