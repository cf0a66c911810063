"""How an outcome gets from the client's thread to a caller, who may block or await."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from ._thread import call_soon, is_client_thread
from ._types import EdgesealError

T = TypeVar("T")

_SLICE_S = 0.5

# What a timeout says.
NO_RECEIPT = "no receipt in time; a message that is in the outbox is still sent"
NO_ROOM = "the message was not saved in time; the outbox may be full"
NO_REPLY = "no reply in time; check that someone answers on that topic"
NO_ANSWER = "no answer from the worker in time; the client keeps trying"


class Result(Generic[T]):
    """The first outcome stands.

    Unlike a `Future`, it has no lock. A signal's handler may use the client while the main thread is in
    one of these methods. It would then wait for the client's thread, which would wait for that lock.
    """

    def __init__(self) -> None:
        self.abandoned = False
        """The caller has stopped waiting."""
        self._outcomes: list[tuple[T] | EdgesealError] = []
        self._callbacks: deque[Callable[[], object]] = deque()

    @property
    def done(self) -> bool:
        return bool(self._outcomes)

    def resolve(self, value: T) -> None:
        self._settle((value,))

    def reject(self, error: EdgesealError) -> bool:
        """Tells whether anyone was still waiting."""
        return not self._outcomes and self._settle(error)

    def when_done(self, callback: Callable[[], object]) -> None:
        self._callbacks.append(callback)
        if self._outcomes:
            self._call_back()

    def wait(self, seconds: float | None = None) -> None:
        # A finalizer, or a handler of asyncio's own log, can run there.
        if is_client_thread():
            raise EdgesealError("bad_argument", "a call cannot wait on a client's own thread; use another")
        gate = threading.Lock()
        gate.acquire()
        self.when_done(gate.release)
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while (left := deadline - time.monotonic()) > 0:
            # In slices, since Python does not notice a signal that comes just before it blocks.
            if gate.acquire(timeout=min(left, _SLICE_S)):
                return

    async def wait_async(self, seconds: float | None = None) -> None:
        loop, gate = asyncio.get_running_loop(), asyncio.Event()
        self.when_done(callback := lambda: call_soon(loop, gate.set))
        timer = None if seconds is None else loop.call_later(seconds, gate.set)
        try:
            await gate.wait()
        finally:
            if timer:
                timer.cancel()
            with suppress(ValueError):
                self._callbacks.remove(callback)

    def get(self, seconds: float | None = None, late: str = "") -> T:
        """For the one caller. If that stops waiting, the result is abandoned."""
        try:
            self.wait(seconds)
        finally:
            self._abandon(late)
        return self._value()

    async def get_async(self, seconds: float | None = None, late: str = "") -> T:
        try:
            await self.wait_async(seconds)
        finally:
            self._abandon(late)
        return self._value()

    def _abandon(self, late: str) -> None:
        if not self._outcomes:
            self.abandoned = True
            self._settle(EdgesealError("timeout", late))

    def _value(self) -> T:
        outcome = self._outcomes[0]
        if isinstance(outcome, EdgesealError):
            # A copy, because one error may fail many calls, and each raise would add to its traceback.
            raise EdgesealError(outcome.code, str(outcome))
        return outcome[0]

    def _settle(self, outcome: tuple[T] | EdgesealError) -> bool:
        self._outcomes.append(outcome)
        self._call_back()
        return self._outcomes[0] is outcome

    def _call_back(self) -> None:
        while self._callbacks:
            try:
                callback = self._callbacks.popleft()
            except IndexError:  # another thread has taken it
                return
            callback()
