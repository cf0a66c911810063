"""The thread that a client's work runs on, whatever its caller's threads and loop are doing."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_this_thread = threading.local()


def start_thread(name: str, run: Callable[[], object]) -> None:
    # A daemon, so that neither a stuck handler nor an open client keeps a program from ending.
    threading.Thread(target=run, name=f"edgeseal {name}", daemon=True).start()


class _Resolver(ThreadPoolExecutor):
    """For DNS. The standard pool holds up the exit, and takes no work once the main thread has returned."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(function(*arguments, **keywords))
            except Exception as error:
                result.set_exception(error)

        start_thread("resolver", run)
        return result


def call_soon(loop: asyncio.AbstractEventLoop, function: Callable[[], object]) -> None:
    """From any thread. Nothing happens if the loop has been closed."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(function)


def is_client_thread() -> bool:
    return hasattr(_this_thread, "runs_a_client")


def run_to_end(loop: asyncio.AbstractEventLoop, main: Coroutine[Any, Any, None]) -> None:
    _this_thread.runs_a_client = True
    loop.set_default_executor(_Resolver())
    try:
        loop.run_until_complete(main)
    finally:
        leftovers = asyncio.all_tasks(loop)
        for task in leftovers:
            task.cancel()
        if leftovers:
            loop.run_until_complete(asyncio.wait(leftovers))
        loop.run_until_complete(asyncio.sleep(0))  # an aborted socket closes in the loop's next turn
        loop.close()
