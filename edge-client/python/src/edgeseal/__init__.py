"""The Python client of edgeseal. `connect` gives a blocking client, and `aio.connect` one for asyncio."""

from . import aio
from ._blocking import Client, Message, Subscription, connect
from ._types import EdgesealError, Ended, ErrorCode, Loss, Refused, Status

__all__ = [
    "Client",
    "EdgesealError",
    "Ended",
    "ErrorCode",
    "Loss",
    "Message",
    "Refused",
    "Status",
    "Subscription",
    "aio",
    "connect",
]
