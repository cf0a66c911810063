from __future__ import annotations

import asyncio
import json
import pickle
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from edgeseal import EdgesealError, Message, connect
from support import CREDENTIAL, Case


class Arguments(Case):
    def test_each_kind_of_payload_has_its_type(self) -> None:
        client = self.start()
        seen: SimpleQueue[Message] = SimpleQueue()
        client.subscribe(self.topic, seen.put)
        for payload, data, content_type in [
            ("21 °C", "21 °C".encode(), "text/plain"),
            (bytearray(b"\0\xff"), b"\0\xff", "application/octet-stream"),
            (memoryview(b"abcd")[::2], b"ac", "application/octet-stream"),
            ({"é": [1.5, None]}, '{"é":[1.5,null]}'.encode(), "application/json"),
            (None, b"null", "application/json"),
        ]:
            client.enqueue(self.topic, payload, headers={"a": "1", "b": ""})
            message = seen.get()
            self.assertEqual((message.payload, message.content_type), (data, content_type))
            self.assertEqual(message.headers, {"a": "1", "b": ""})

    def test_a_bad_message_is_refused_and_adds_nothing(self) -> None:
        client: Any = self.start(**self.offline)
        for send in client.enqueue, client.publish, client.request:
            for topic in "", "a/#", "a\0b", "a\n", "\ud800", b"a", None:
                with self.subTest(topic), self.fails("bad_topic"):
                    send(topic, "")
            for payload in float("nan"), {1, 2}, "\ud800", object():
                with self.subTest(repr(payload)), self.fails("bad_argument", "payload"):
                    send("a", payload)
            for name, value in [
                ("timeout_ms", 0),
                ("timeout_ms", "1"),
                ("time_ms", float("nan")),
                ("content_type", "a\0"),
                ("headers", ["a"]),
            ]:
                with self.subTest(name), self.fails("bad_argument", name):
                    send("a", "", **{name: value})
            with self.fails("too_large"):
                send("a", bytes(1024 * 1024))
            with self.assertRaisesRegex(TypeError, "ttl"):
                send("a", "", ttl=5)
        with self.fails("bad_argument", "ttl_ms"):
            client.enqueue("a", "", ttl_ms=-1)
        self.assertEqual(client.pending, 0)

    def test_a_bad_subscription_or_listener_is_refused(self) -> None:
        client: Any = self.start(**self.offline)
        for filter in "", "a/#/b", "a\0", None:
            with self.subTest(filter), self.fails("bad_topic"):
                client.subscribe(filter, print)
        with self.fails("bad_argument", "handler"):
            client.subscribe("a", None)
        with self.fails("bad_argument", "edgeseal.aio"):
            client.subscribe("a", asyncio.sleep)
        with self.fails("bad_argument", "attempts"):
            client.subscribe("a", print, attempts=0)
        with self.fails("bad_argument", "status, refused"):
            client.on("message", print)

    def test_a_bad_option_is_named(self) -> None:
        for name, value in [
            ("storage", "disk"),
            ("when_full", "drop"),
            ("gateway", "http://127.0.0.1/"),
            ("timeout_ms", -1),
            ("outbox_messages", 0),
            ("outbox_bytes", 2**64),
            ("folder", ""),
            ("folder", "a\0b"),
            ("ca_file", f"{self.folder}/none.pem"),
            ("ca_file", __file__),
        ]:
            with self.subTest(name), self.fails("bad_argument", name):
                self.start(**{name: value})

    def test_bad_access_is_never_quoted(self) -> None:
        secret = json.loads(CREDENTIAL)["secret"]
        bad: list[Any] = [secret, CREDENTIAL[:-5], f"#v=1&k={secret}", Path(secret), {"secret": secret}, 7]
        for access in bad:
            with self.assertRaises(EdgesealError) as caught:
                connect(access, storage="memory")
            self.assertEqual(caught.exception.code, "bad_access")
            self.assertNotIn(secret, repr(caught.exception))
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, "bad_access")
