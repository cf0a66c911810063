from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue

from edgeseal import EdgesealError, Message, Refused
from edgeseal._results import Result
from support import Case


class Handlers(Case):
    def on_log(self, logger: logging.Logger, emit: Callable[[logging.LogRecord], object]) -> None:
        handler = logging.Handler()
        handler.emit = emit  # type: ignore[assignment]
        logger.addHandler(handler)
        self.addCleanup(logger.removeHandler, handler)

    def test_a_logging_handler_may_publish(self) -> None:
        client = self.start()
        ids: SimpleQueue[str] = SimpleQueue()
        library = logging.getLogger("websockets")
        library.setLevel(logging.DEBUG)
        self.addCleanup(library.setLevel, logging.NOTSET)
        for logger in library, logging.getLogger("edgeseal"):
            self.on_log(logger, lambda record: ids.put(client.publish(self.topic, record.getMessage())))
        self.start().close()
        self.assertTrue(ids.empty())
        client.enqueue("$events/forged", "")
        self.assertIn(client.name, ids.get())

    def test_a_call_on_the_clients_own_thread_fails_and_does_not_wait_for_ever(self) -> None:
        client = self.start()
        result: Result[None] = Result()
        client._engine.pump.post(client.flush, result)
        with self.fails("bad_argument", "own thread"):
            result.get()

    def test_a_handler_may_publish_subscribe_request_and_reply(self) -> None:
        client = self.start()

        def ask_on(message: Message) -> None:
            client.subscribe(f"{self.topic}/inner", lambda inner: inner.reply(inner.json() + 1))
            client.publish(f"{self.topic}/note", "asking")
            client.flush()
            message.reply(client.request(f"{self.topic}/inner", message.json()).json() * 10)

        client.subscribe(self.topic, ask_on)
        reply = client.request(self.topic, 3)
        self.assertEqual((reply.json(), reply.sender), (40, client.name))
        with self.fails("bad_argument", "not a request"):
            reply.reply("again")

    def test_a_durable_handler_that_raises_is_tried_again_and_later_messages_wait(self) -> None:
        client = self.start()
        seen: SimpleQueue[str] = SimpleQueue()
        errors: SimpleQueue[EdgesealError] = SimpleQueue()
        failures = [ValueError("not yet"), SystemExit()]

        def handle(message: Message) -> None:
            seen.put(message.text())
            if failures:
                raise failures.pop()

        client.on("error", errors.put)
        client.subscribe(self.topic, handle, durable=True)
        for text in "ab":
            client.publish(self.topic, text)
        self.assertEqual([seen.get() for _ in range(4)], list("aaab"))
        reported = [errors.get(), errors.get()]
        self.assertEqual({error.code for error in reported}, {"handler_failed"})
        self.assertEqual([type(error.__cause__) for error in reported], [SystemExit, ValueError])

    def test_a_message_is_skipped_if_it_is_not_json_or_its_attempts_are_used_up(self) -> None:
        logs: SimpleQueue[logging.LogRecord] = SimpleQueue()
        self.on_log(logging.getLogger("edgeseal"), logs.put)
        for payload, durable, attempts, tries in (
            ("{", True, None, 1),
            ("0", True, 2, 2),
            ("0", False, None, 1),
        ):
            client, topic = self.start(), f"{self.topic}/{durable}/{attempts}"
            seen: SimpleQueue[float] = SimpleQueue()
            client.subscribe(
                topic,
                lambda message, seen=seen: seen.put(1 / message.json()),  # type: ignore[misc]
                durable=durable,
                attempts=attempts,
            )
            client.publish(topic, payload)
            client.publish(topic, "\ufeff4\r\n")
            self.assertEqual(seen.get(), 0.25)
            skipped = [logs.get().getMessage().endswith("skipped") for _ in range(tries)]
            self.assertEqual(skipped, [False] * (tries - 1) + [True])

    def test_only_a_message_whose_handler_has_returned_is_acknowledged(self) -> None:
        first = self.start()
        failed = threading.Event()
        first.on("error", lambda _: failed.set())
        first.subscribe(self.topic, lambda message: message.text() == "good" or sys.exit(), durable=True)
        for text in "good", "bad":
            first.publish(self.topic, text)
        failed.wait()
        first.close()
        seen: SimpleQueue[Message] = SimpleQueue()
        self.start().subscribe(self.topic, seen.put, durable=True)
        self.assertEqual(seen.get().text(), "bad")

    def test_a_handler_may_close_its_client(self) -> None:
        client = self.start()
        client.subscribe(self.topic, lambda _: client.close())
        client.enqueue(self.topic, "stop")
        client.wait_closed()
        with self.fails("closed"):
            client.enqueue(self.topic, "late")

    def test_a_subscription_that_is_kept_goes_on_collecting(self) -> None:
        client = self.start()
        seen: SimpleQueue[Message] = SimpleQueue()
        subscription = client.subscribe(self.topic, print, durable=True)
        self.assertTrue(subscription.active)
        subscription.unsubscribe(keep=True)
        self.assertFalse(subscription.active)
        id = client.publish(self.topic, "meanwhile")
        client.subscribe(self.topic, seen.put, durable=True)
        self.assertEqual(seen.get().id, id)

    def test_a_listener_may_publish_and_one_that_raises_harms_no_other(self) -> None:
        client = self.start()
        ids: SimpleQueue[tuple[str, str]] = SimpleQueue()

        def report(refused: Refused) -> None:
            ids.put((refused.id, client.publish(self.topic, refused.topic)))

        client.on("refused", lambda _: ids.put(("removed", "")))()
        client.on("refused", lambda _: 1 / 0)
        client.on("refused", report)
        with self.assertLogs("edgeseal", "ERROR"):
            id = client.enqueue("$events/forged", "")
            self.assertEqual(ids.get()[0], id)
