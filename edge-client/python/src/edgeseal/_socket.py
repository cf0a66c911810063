"""The WebSocket, which the core opens and closes."""

from __future__ import annotations

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidProxy
from websockets.typing import Subprotocol

from ._core import FRAME_BYTES, SUBPROTOCOL, Core

_GOODBYE_S = 1
# Outside the tree of loggers, so that none of the program's handlers runs on the client's thread.
_NO_LOG = logging.Logger("websockets")  # noqa: LOG001
_NO_LOG.disabled = True


class _Connection(ClientConnection):
    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # We send one frame at a time. The rest is pongs, for a gateway that pings and does not read.
        if not self.transport.is_closing() and self.transport.get_write_buffer_size() > 2 * FRAME_BYTES:
            self.transport.abort()


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc


def _describe(cause: Exception) -> str:
    # These quote the proxy's URL, or a piece of it, and that may hold a password.
    if isinstance(cause, (InvalidProxy, ValueError)) and not isinstance(cause, OSError):
        return "that URL, or the proxy's in a variable such as https_proxy, is not valid"
    return str(cause) or type(cause).__name__


class Socket:
    def __init__(self, core: Core, tls: ssl.SSLContext | None, wake: Callable[[], None]) -> None:
        self.url = ""
        self.failure: str | None = None
        """Why the latest attempt failed, which the core cannot know."""
        self._core = core
        self._tls = tls
        self._wake = wake
        self._connection: ClientConnection | None = None
        self._reading: asyncio.Task[None] | None = None
        self._sending: asyncio.Task[None] | None = None

    def open(self) -> None:
        self.drop()
        self._reading = asyncio.create_task(self._read())

    def drop(self) -> None:
        for task in self._reading, self._sending:
            if task:
                task.cancel()
        if self._connection:
            self._connection.transport.abort()
        self._connection = self._reading = self._sending = None

    def send_output(self) -> None:
        """Takes one message from the core, unless the last is still leaving: a backlog waits in storage."""
        if self._connection and not self._sending and (data := self._core.output()):
            self._sending = asyncio.create_task(self._send(self._connection, data))

    async def say_goodbye(self) -> None:
        async def finish(connection: ClientConnection) -> None:
            if self._sending:
                await self._sending
            while data := self._core.output():
                await connection.send(data)
            await connection.close()

        if self._connection:
            with suppress(asyncio.TimeoutError, ConnectionClosed):
                await asyncio.wait_for(finish(self._connection), _GOODBYE_S)
        self.drop()

    async def _send(self, connection: ClientConnection, data: bytes) -> None:
        with suppress(ConnectionClosed):
            await connection.send(data)
        self._sending = None
        self._wake()

    async def _read(self) -> None:
        # Not in `open`: a retry may be due before the last failure's event has been read.
        self.failure = None
        try:
            # The core has its own heartbeats and timeouts, and ciphertext does not compress.
            self._connection = await _ConnectWithoutRedirects(
                self.url,
                subprotocols=[Subprotocol(SUBPROTOCOL)],
                ssl=(self._tls or True) if self.url.startswith("wss:") else None,
                compression=None,
                open_timeout=None,
                ping_interval=None,
                max_size=FRAME_BYTES,
                logger=_NO_LOG,
                create_connection=_Connection,
            )
            self._core.socket_changed(True)
            self._wake()
            while True:
                self._core.receive(await self._connection.recv(decode=False))
                self._wake()
        except Exception as cause:  # of DNS, a proxy, TCP, TLS or HTTP: the remedy is always to try again
            self.failure = None if self._connection else _describe(cause)
        self._reading = None
        self.drop()
        self._core.socket_changed(False)
        self._wake()
