"""What the tests share. python.test.ts starts the system, and gives them an app's credential."""

from __future__ import annotations

import os
import socket
import tempfile
import unittest
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgeseal import Client, EdgesealError, ErrorCode, connect

CREDENTIAL = os.environ["APP_CREDENTIAL"]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.topic = f"tests/{uuid.uuid4().hex}"
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        # A port that is ours, and refuses connections.
        closed_port = socket.socket()
        self.addCleanup(closed_port.close)
        closed_port.bind(("127.0.0.1", 0))
        self.offline: dict[str, Any] = {
            "gateway": f"ws://127.0.0.1:{closed_port.getsockname()[1]}/",
            "wait": False,
        }

    def start(self, **options: Any) -> Client:
        options.setdefault("storage", "durable" if "folder" in options else "memory")
        client = connect(CREDENTIAL, **options)
        self.addCleanup(client.close)
        return client

    @contextmanager
    def fails(self, code: ErrorCode, words: str = "") -> Iterator[None]:
        with self.assertRaises(EdgesealError) as caught:
            yield
        self.assertEqual(caught.exception.code, code, caught.exception)
        self.assertIn(words, str(caught.exception))
