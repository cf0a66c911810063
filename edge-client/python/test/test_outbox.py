from __future__ import annotations

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from unittest.mock import patch

from edgeseal import Message, Refused, connect
from support import CREDENTIAL, Case


class Outbox(Case):
    def test_threads_share_a_small_outbox_that_makes_them_wait(self) -> None:
        for storage in "memory", "durable":
            client = self.start(folder=self.folder, storage=storage, outbox_messages=16, when_full="wait")
            seen: SimpleQueue[Message] = SimpleQueue()
            client.subscribe(self.topic, seen.put)
            with ThreadPoolExecutor(4) as pool:
                for thread in range(4):
                    pool.submit(
                        lambda c, t: [c.enqueue(self.topic, [t, n]) for n in range(100)], client, thread
                    )
            client.flush()
            self.assertEqual(client.pending, 0)
            arrived = sorted((seen.get().json() for _ in range(400)), key=lambda pair: pair[0])
            self.assertEqual(arrived, [[thread, number] for thread in range(4) for number in range(100)])
            client.close()

    def test_a_full_outbox_rejects_or_waits_or_drops(self) -> None:
        for when_full, code in ("reject", "outbox_full"), ("wait", "timeout"):
            client = self.start(outbox_messages=1, when_full=when_full, **self.offline)
            client.enqueue(self.topic, 1)
            with self.fails(code):  # type: ignore[arg-type]
                client.enqueue(self.topic, 2, timeout_ms=20 if when_full == "wait" else None)
            self.assertEqual(client.pending, 1)

        client = self.start(outbox_messages=2, when_full="drop-oldest", **self.offline)
        refusals: SimpleQueue[Refused] = SimpleQueue()
        client.on("refused", refusals.put)
        ids = [client.enqueue(self.topic, number) for number in range(3)]
        dropped = refusals.get()
        self.assertEqual((dropped.id, dropped.topic, dropped.error.code), (ids[0], self.topic, "dropped"))

    def test_a_message_whose_publish_was_cut_short_is_sent_by_the_next_start(self) -> None:
        seen: SimpleQueue[Message] = SimpleQueue()
        self.start().subscribe(self.topic, seen.put)
        client = self.start(folder=self.folder, **self.offline)
        self.assertFalse(client.subscribe(self.topic, print).active)
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(client.publish, self.topic, "late")
            while not client.pending:
                time.sleep(0.01)
            with self.fails("timeout"):
                client.flush(timeout_ms=20)
            client.close()
            with self.fails("closed"):
                waiting.result()
        self.start(folder=self.folder)
        self.assertEqual(seen.get().text(), "late")

    def test_forget_erases_the_outbox(self) -> None:
        client = self.start(folder=self.folder, **self.offline)
        client.enqueue(self.topic, "private words")
        self.assertNotEqual(os.listdir(self.folder), [])
        client.forget()
        self.assertEqual(os.listdir(self.folder), [])
        self.assertEqual(self.start(folder=self.folder, **self.offline).pending, 0)

    def test_by_default_each_name_has_its_own_folder(self) -> None:
        with patch.dict(os.environ, XDG_STATE_HOME=self.folder):
            with self.fails("not_enrolled"):
                connect()
            with connect(json.loads(CREDENTIAL)) as app, connect(os.environ["INVITE"]) as device:
                device.publish(f"sensors/{device.name}/a", "")
                with self.fails("storage", "another client is using it"):
                    connect(CREDENTIAL)
                self.assertNotEqual(app.name, device.name)
            with connect() as again:
                self.assertEqual(again.name, device.name)
