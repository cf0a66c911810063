"""Storage that fails and comes back, and subscriptions that are interrupted."""

from __future__ import annotations

import os
import resource
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from unittest.mock import Mock, patch

from edgeseal import Client, EdgesealError, Message, Status, connect
from edgeseal._core import Kind
from edgeseal._results import Result
from edgeseal._subscriptions import Consumer, Subscriptions
from support import Case


class Storage(Case):
    def setUp(self) -> None:
        super().setUp()
        self.home = Path(self.folder, "home")

    @contextmanager
    def outage(self, client: Client) -> Iterator[None]:
        """A file stands in the folder's place. Afterwards, the client has started again."""
        statuses: SimpleQueue[Status] = SimpleQueue()
        client.on("status", statuses.put)
        client.on("error", lambda _: None)
        with patch("edgeseal._pump._RESTART_MS", 20):
            old = self.home.rename(self.home.with_name("old"))
            self.home.touch()
            shutil.rmtree(old)
            with self.fails("storage"):
                client.enqueue("lost", "")
            while not (error := statuses.get().error) or error.code != "storage":
                pass
            yield
            self.home.unlink()
            while statuses.get().state != "connecting":
                pass

    def test_an_inbox_is_kept_or_removed_as_was_asked_in_an_outage(self) -> None:
        client, seen = self.start(folder=self.home), SimpleQueue[Message]()
        kept, removed = (client.subscribe(f"{self.topic}/{n}", print, durable=True) for n in range(2))
        with self.outage(client):
            kept.unsubscribe(keep=True)
            with self.fails("timeout"):
                removed.unsubscribe(timeout_ms=20)
        removed.unsubscribe()
        for subscription, first in (kept, "before"), (removed, "after"):
            client.publish(subscription.filter, "before")
            client.subscribe(subscription.filter, seen.put, durable=True)
            client.publish(subscription.filter, "after")
            self.assertEqual((text := seen.get().text()), first)
            while text != "after":
                text = seen.get().text()

    def test_a_subscription_is_refused_in_an_outage_and_stops_nothing(self) -> None:
        client = self.start(folder=self.home)
        with self.outage(client), self.fails("storage"):
            client.subscribe("a/#/b", print)
        client.publish(self.topic, "")

    def test_durable_messages_that_waited_through_an_outage_are_handled_once(self) -> None:
        client, released = self.start(folder=self.home), threading.Event()
        seen, arrived = SimpleQueue[str](), SimpleQueue[Message]()

        def handle(message: Message) -> None:
            released.wait()
            seen.put(message.text())

        client.subscribe(self.topic, handle, durable=True)
        client.subscribe(f"{self.topic}/#", arrived.put, durable=True)
        for text in "abc":
            client.publish(self.topic, text)
            arrived.get()
        with self.outage(client):
            pass
        client.publish(self.topic, "d")
        released.set()
        # The first was in the handler, and so could be neither taken back nor acknowledged.
        self.assertEqual([seen.get() for _ in range(5)], list("aabcd"))

    def test_a_generated_name_outlasts_the_folder(self) -> None:
        with connect(os.environ["GROUP_LINK"], folder=self.home, **self.offline) as client:
            with self.outage(client):
                pass
            self.assertEqual(client.enqueue(self.topic, "").split("/")[0], client.name)

    def test_forget_needs_no_room_and_overwrites_the_file(self) -> None:
        client = self.start(folder=self.home)
        client.publish(self.topic, "private words")
        client.close()
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        with open(self.home / "client.store", "rb") as file:
            size = os.fstat(file.fileno()).st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
            client.forget()
            self.assertEqual((os.listdir(self.home), file.read().count(0)), ([], size))

    def test_forget_leaves_a_folder_that_another_client_has_taken(self) -> None:
        client = self.start(folder=self.home)
        client.close()
        other = self.start(folder=self.home)
        with self.fails("storage", "another client"):
            client.forget()
        other.publish(self.topic, "")


class WithoutACore(Case):
    def setUp(self) -> None:
        self.core, self.emit = Mock(), Mock()
        self.subscriptions = Subscriptions(self.core, self.emit)
        self.consumer = Consumer("a", True, None, lambda: None)
        self.subscriptions.add(self.consumer)

    def test_an_inbox_is_kept_if_storage_fails_before_the_answer(self) -> None:
        result: Result[None] = Result()
        self.subscriptions.remove(self.consumer, True, result)
        self.subscriptions.on_storage_lost(EdgesealError("storage", ""))
        self.subscriptions.on_restart()
        self.core.unsubscribe.assert_called_once_with(self.consumer.handle, True)
        result.get(0)

    def test_a_stuck_handler_has_two_windows_at_most_and_the_rest_is_a_loss(self) -> None:
        for step in "abc|de|fg||h":
            event = Mock(subscription=self.consumer.handle, overflowed=0, interrupted=step == "|")
            event.kind, event.delivery.return_value = Kind.LOSS if step == "|" else Kind.DELIVERY, step
            self.subscriptions.on_event(event)
        self.assertEqual([item.delivery for item in self.consumer.queue], list("afgh"))
        self.assertEqual([call.args[1].overflowed for call in self.emit.call_args_list], [0, 2, 2, 0])
