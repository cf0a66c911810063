"""A `Future` carries each result from the client's thread. A caller who stops waiting cancels it."""

from __future__ import annotations

from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from ._types import EdgesealError

T = TypeVar("T")

# What a timeout says.
NO_RECEIPT = "no receipt in time; a message that is in the outbox is still sent"
NO_ROOM = "the message was not saved in time; the outbox may be full"
NO_REPLY = "no reply in time; check that someone answers on that topic"
NO_ANSWER = "no answer from the worker in time; the client keeps trying"


def resolve(future: Future[T], value: T) -> None:
    try:
        future.set_result(value)
    except InvalidStateError:
        pass


def reject(future: Future[Any], error: EdgesealError) -> bool:
    """Tells whether anyone was still waiting."""
    # One error may fail many calls, and each raise would add to its traceback.
    own = EdgesealError(error.code, str(error))
    own.__cause__ = error.__cause__
    try:
        future.set_exception(own)
    except InvalidStateError:
        return False
    return True
