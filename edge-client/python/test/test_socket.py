"""Gateways and proxies that misbehave."""

from __future__ import annotations

import asyncio
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

from edgeseal import EdgesealError
from edgeseal._socket import Socket
from support import Case
from websockets.utils import accept_key


class Sockets(Case):
    def setUp(self) -> None:
        super().setUp()
        self.server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(self.server.close)
        self.url = f"ws://127.0.0.1:{self.server.getsockname()[1]}/"

    def accept(self) -> tuple[socket.socket, str]:
        """Gives the connection, and the key in its request."""
        peer, _ = self.server.accept()
        self.addCleanup(peer.close)
        with peer.makefile() as request:
            fields = dict(line.strip().partition(": ")[::2] for line in iter(request.readline, "\n"))
        return peer, fields["Sec-WebSocket-Key"]

    def test_a_redirect_is_not_followed(self) -> None:
        answer = f"HTTP/1.1 307 Moved\r\nLocation: {self.offline['gateway']}\r\nContent-Length: 0\r\n\r\n"
        with ThreadPoolExecutor() as pool, self.fails("unreachable", "HTTP 307"):
            pool.submit(lambda: self.accept()[0].sendall(answer.encode()))
            self.start(gateway=self.url)

    def test_a_gateway_that_pings_and_never_reads_is_cut_off(self) -> None:
        self.start(gateway=self.url, wait=False)
        peer, key = self.accept()
        peer.sendall(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            + f"Sec-WebSocket-Accept: {accept_key(key)}\r\n\r\n".encode()
        )
        mebibyte_of_pings = (b"\x89\x7d" + bytes(125)) * 8256
        with self.assertRaises(ConnectionError):
            for _ in range(64):
                peer.sendall(mebibyte_of_pings)

    def test_a_retry_that_is_due_at_once_leaves_the_last_cause_to_be_reported(self) -> None:
        async def retry() -> str | None:
            link = Socket(Mock(), None, Mock())
            link.failure = "refused"
            link.open()
            link.drop()
            return link.failure

        self.assertEqual(asyncio.run(retry()), "refused")

    def test_a_bad_proxy_url_is_not_quoted(self) -> None:
        for proxy in "ftp://me:hush@127.0.0.1", "http://me:hush@127.0.0.1/path", "http://me:hush":
            environment = patch.dict(os.environ, https_proxy=proxy, clear=True)
            with environment, self.assertRaisesRegex(EdgesealError, "https_proxy") as caught:
                self.start(gateway=self.url)
            self.assertNotIn("hush", str(caught.exception))
