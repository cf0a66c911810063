"""Messages on their way into the outbox, and the calls that wait for them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from ._core import Core, Event, Outgoing, error_of
from ._results import Result
from ._types import EdgesealError, Refused


@dataclass(eq=False)
class Job:
    message: Outgoing
    until: Literal["saved", "receipt", "reply"]
    result: Result[Any] = field(default_factory=Result)
    called_at: float = field(default_factory=time.monotonic)


class Sender:
    def __init__(self, core: Core, waits_for_room: bool, emit: Callable[[str, object], None]) -> None:
        self.intake: deque[Job] = deque()
        """Any thread may append. A job stays here until the core has it, so that none overtakes it."""
        self._core = core
        self._waits_for_room = waits_for_room
        self._emit = emit
        self._receipts: dict[str, Result[Any]] = {}
        self._replies: dict[str, Result[Any]] = {}
        self._flushes: list[tuple[int, Result[None]]] = []

    def admit(self) -> None:
        """Moves what has gathered into the outbox, and saves it all with one sync."""
        unsaved: list[tuple[Job, str]] = []
        for _ in range(len(self.intake)):
            job = self.intake[0]
            try:
                if not job.result.abandoned:
                    self._add(job, unsaved)
            except EdgesealError as error:
                if error.code == "outbox_full" and self._waits_for_room and self._core.pending:
                    break
                job.result.reject(error)
            self.intake.popleft()
        try:
            if unsaved:
                self._core.sync()
            for job, id in unsaved:
                job.result.resolve(id)
        except EdgesealError as error:
            for job, _ in unsaved:
                job.result.reject(error)

    def _add(self, job: Job, unsaved: list[tuple[Job, str]]) -> None:
        extras = job.message[3]
        if extras and extras.ttl_ms and (waited_ms := int(1000 * (time.monotonic() - job.called_at))):
            extras.ttl_ms = max(1, extras.ttl_ms - waited_ms)
            job.called_at += waited_ms / 1000
        id = self._core.publish(job.message)
        if job.until == "saved":
            unsaved.append((job, id))
            return
        waiting = self._receipts if job.until == "receipt" else self._replies
        waiting[id] = job.result
        job.result.when_done(lambda: waiting.pop(id, None))

    def withdraw(self, job: Job) -> None:
        with suppress(ValueError):
            self.intake.remove(job)

    def flush(self, result: Result[None]) -> None:
        self._flushes.append((self._core.progress()[0] + len(self.intake), result))

    def settle_flushes(self) -> None:
        if not self._flushes:
            return
        added, left = self._core.progress()
        for target, result in self._flushes:
            # A job that was counted may never have been added.
            if left >= min(target, added + len(self.intake)):
                result.resolve(None)
        self._flushes = [(target, result) for target, result in self._flushes if not result.done]

    def on_receipt(self, event: Event) -> None:
        stream, _, first = event.id.rpartition("/")
        for number in range(int(first), int(first) + event.messages):
            if not self._receipts:
                return
            if result := self._receipts.get(id := f"{stream}/{number}"):
                result.resolve(id)

    def on_refused(self, event: Event) -> None:
        error = error_of(event.error, f"the message to {event.topic!r} was not stored")
        result = self._receipts.get(event.id) or self._replies.get(event.id)
        if not (result and result.reject(error)):
            self._emit("refused", Refused(event.id, event.topic, error))

    def on_reply(self, event: Event) -> None:
        # A reply's topic is $replies/ and the request's id.
        if result := self._replies.get(event.topic.partition("/")[2]):
            result.resolve(event.delivery())

    def fail_requests(self, error: EdgesealError) -> None:
        for result in self._replies.copy().values():
            result.reject(error)

    def fail_intake(self, error: EdgesealError) -> None:
        with suppress(IndexError):
            while True:
                self.intake.popleft().result.reject(error)

    def fail_all(self, error: EdgesealError) -> None:
        self.fail_intake(error)
        self.fail_requests(error)
        for result in [*self._receipts.copy().values(), *(result for _, result in self._flushes)]:
            result.reject(error)
        self._flushes = []
