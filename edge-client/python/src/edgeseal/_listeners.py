"""Events and log records, which reach the program in order and never on the client's own thread."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ._arguments import is_async, require
from ._types import EdgesealError

_log = logging.getLogger("edgeseal")


class Listeners:
    def __init__(self, run_soon: Callable[[Callable[[], None]], object]) -> None:
        self._run_soon = run_soon
        self._by_event: dict[str, list[Callable[[Any], object]]] = {
            event: [] for event in ("status", "refused", "ended", "loss", "error")
        }

    def add(self, event: str, listener: Callable[[Any], object]) -> Callable[[], None]:
        require(event in tuple(self._by_event), f"the events are {', '.join(self._by_event)}")
        require(callable(listener) and not is_async(listener), "a listener must be a plain function")
        self._by_event[event].append(listener)

        def remove() -> None:
            with suppress(ValueError):
                self._by_event[event].remove(listener)

        return remove

    def emit(self, event: str, value: object) -> None:
        if self._by_event[event]:
            self._run_soon(lambda: self._tell(event, value))
        elif event != "status":
            cause = value.__cause__ if isinstance(value, EdgesealError) else None
            self.log(logging.WARNING, f"{event}: {value}", cause)

    def log(self, level: int, text: str, cause: BaseException | None) -> None:
        """A logging handler, like a listener, may call the client and wait for it."""
        self._run_soon(lambda: _log.log(level, "%s", text, exc_info=cause))

    def _tell(self, event: str, value: object) -> None:
        for listener in self._by_event[event].copy():
            try:
                listener(value)
            except Exception:
                _log.exception("a listener for %s raised", event)
