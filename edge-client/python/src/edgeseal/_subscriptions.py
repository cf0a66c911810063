"""Subscriptions, and what becomes of each delivery. The interfaces only run the handlers."""

from __future__ import annotations

import asyncio
import random
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ._arguments import c_text, check_positive
from ._core import Core, Event, Kind, error_of
from ._results import Result
from ._types import Delivery, EdgesealError, Ended, Loss

# Bounded, because a handler may itself be waiting for `close` or `unsubscribe`.
_HANDLER_GRACE_S = 1
# No retry cures these, and one such message must not block the rest for ever.
_PERMANENT = ("malformed", "already_replied", "expired")


class Item(NamedTuple):
    delivery: Delivery
    handle: int
    token: int
    start: int
    """Handles and tokens mean nothing to a later start of the core."""


class Consumer:
    """One subscription. Until it is halted, a runner gives the head of its queue to the handler."""

    def __init__(self, filter: str, durable: bool, attempts: int | None, wake: Callable[[], None]) -> None:
        check_positive("attempts", attempts)
        self.filter = filter
        self.encoded_filter = c_text("a filter", filter, "bad_topic")
        self.durable = bool(durable)
        self.active = False
        self.halted = False
        self.handle = 0
        self.queue: deque[Item] = deque()
        """At most two of the worker's windows. The runner may be using its head, so only `pop` takes that."""
        self.wake = wake
        self.confirmed: Result[None] = Result()
        self.runner_ended: Result[None] = Result()
        self.leaving: list[Result[None]] = []
        self.keep = False
        self._stale = 0
        """How many, from the head on, came before the last interruption."""
        self._shortening = threading.Lock()
        self._attempts = attempts or (float("inf") if durable else 1)
        self._failures = 0

    def halt(self) -> None:
        self.halted = True
        self.wake()

    def pop(self) -> Item:
        self._failures = 0
        with self._shortening:
            self._stale = max(0, self._stale - 1)
            return self.queue.popleft()

    def make_room(self) -> int:
        """An interruption opens a new window. If two are here, this discards the older, and counts it."""
        with self._shortening:
            count = max(0, self._stale - 1) if len(self.queue) > self._stale else 0
            for _ in range(count):
                del self.queue[1]
            self._stale = len(self.queue)
        return count

    def discard_what_comes_again(self) -> None:
        with self._shortening:
            while self.durable and len(self.queue) > max(1, self._stale):
                self.queue.pop()

    def judge(self, cause: BaseException) -> tuple[EdgesealError, float | None]:
        """The error to report, and the seconds until the next try, if there is to be one."""
        self._failures += 1
        permanent = isinstance(cause, EdgesealError) and cause.code in _PERMANENT
        again = not permanent and self._failures < self._attempts
        outcome = "it will be tried again" if again else "it is skipped"
        text = f"the handler for {self.filter} raised {cause!r} on {self.queue[0].delivery.id}; {outcome}"
        error = EdgesealError("handler_failed", text)
        error.__cause__ = cause
        return error, random.uniform(0, min(3, 0.25 * 2 ** min(self._failures, 4))) if again else None


class Subscriptions:
    def __init__(self, core: Core, emit: Callable[[str, object], None]) -> None:
        self._core = core
        self._emit = emit
        self._consumers: list[Consumer] = []
        self._by_handle: dict[int, Consumer] = {}
        self._offline = False
        self._start = 0
        self._storage_error: EdgesealError | None = None

    def add(self, consumer: Consumer) -> None:
        # Only the core can tell whether it will take the filter.
        if self._storage_error:
            raise EdgesealError("storage", str(self._storage_error))
        self._give_to_core(consumer)
        self._consumers.append(consumer)
        if self._offline:
            consumer.confirmed.resolve(None)

    def remove(self, consumer: Consumer, keep: bool, result: Result[None]) -> None:
        if consumer not in self._consumers:
            return result.resolve(None)
        consumer.leaving.append(result)
        if len(consumer.leaving) == 1:
            consumer.keep = keep
            self._leave(consumer)

    def ack(self, item: Item) -> None:
        if item.start == self._start and item.handle in self._by_handle:
            self._core.ack(item.handle, item.token)

    async def halt(self, only: Consumer | None = None) -> None:
        """Lets running handlers finish, so that their messages are acknowledged."""
        consumers = [only] if only else self._consumers
        for consumer in consumers:
            consumer.halt()
        await asyncio.gather(*(consumer.runner_ended.wait_async(_HANDLER_GRACE_S) for consumer in consumers))

    def on_event(self, event: Event) -> None:
        consumer = self._by_handle.get(event.subscription)
        if not consumer:
            return
        if event.kind == Kind.DELIVERY:
            consumer.queue.append(Item(event.delivery(), consumer.handle, event.ack_token, self._start))
            if len(consumer.queue) == 1:
                consumer.wake()
        elif event.kind == Kind.SUBSCRIBED:
            consumer.active = True
            consumer.confirmed.resolve(None)
        elif event.kind == Kind.LOSS:
            overflowed = event.overflowed + (consumer.make_room() if event.interrupted else 0)
            self._emit("loss", Loss(consumer.filter, event.expired, overflowed, bool(event.interrupted)))
        elif event.kind == Kind.ENDED:
            subject = f"no subscription to {consumer.filter}"
            self._end(consumer, error_of(event.error, subject) if event.error else None)

    def on_state(self, state: str) -> None:
        if state == "online":
            self._offline = False
            return
        self._offline = self._offline or state == "waiting"
        for consumer in self._consumers:
            consumer.active = False
            # A device that starts offline must get past its `subscribe` calls to its real work.
            if self._offline:
                consumer.confirmed.resolve(None)

    def on_storage_lost(self, error: EdgesealError) -> None:
        """The core has stopped."""
        self._storage_error = error
        self._by_handle = {}
        for consumer in self._consumers.copy():
            consumer.discard_what_comes_again()
            if consumer.leaving:
                self._leave(consumer)

    def on_restart(self) -> None:
        """The core has started anew, and knows none of them."""
        self._storage_error = None
        self._start += 1
        for consumer in self._consumers:
            self._give_to_core(consumer)
            if consumer.leaving:
                self._leave(consumer)
            elif not consumer.durable:
                self._emit("loss", Loss(consumer.filter, 0, consumer.make_room(), True))

    def stop(self, error: EdgesealError) -> None:
        for consumer in self._consumers:
            consumer.active = False
            consumer.halt()
            for result in consumer.confirmed, *consumer.leaving:
                result.reject(error)

    def _give_to_core(self, consumer: Consumer) -> None:
        consumer.handle = self._core.subscribe(consumer.encoded_filter, consumer.durable)
        self._by_handle[consumer.handle] = consumer

    def _leave(self, consumer: Consumer) -> None:
        """Only the removal of a durable subscription needs the worker, and so waits for a restart."""
        if not self._storage_error:
            # A core that refuses has just stopped, and `on_storage_lost` or `stop` follows.
            with suppress(EdgesealError):
                self._core.unsubscribe(consumer.handle, consumer.keep)
        elif consumer.keep or not consumer.durable:
            self._end(consumer, None)

    def _end(self, consumer: Consumer, error: EdgesealError | None) -> None:
        self._consumers.remove(consumer)
        self._by_handle.pop(consumer.handle, None)
        consumer.active = False
        consumer.halt()
        for result in consumer.leaving:
            result.resolve(None)
        if error and not consumer.leaving and not consumer.confirmed.reject(error):
            self._emit("ended", Ended(consumer.filter, error))
