"""The Python client's driver. ../README.md has the contract."""

import os
import sys
import threading
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from edgeseal import Client, EdgesealError, Message, Status, Subscription, connect

Fields = dict[str, bytes]
Answer = dict[str, object]

output = threading.Lock()


def encode(value: object) -> str:
    if isinstance(value, bool):
        value = int(value)
    return quote(value if isinstance(value, bytes) else str(value))


def say(word: str, /, **values: object) -> None:
    fields = [f"{key}={encode(value)}" for key, value in values.items() if value is not None]
    with output:
        print(" ".join([word, *fields]), flush=True)


def options_of(fields: Fields) -> dict[str, Any]:
    options: dict[str, Any] = {"retain": fields.get("retain") == b"1"}
    options.update({f"{key}_ms": int(fields[key]) for key in ("ttl", "time") if key in fields})
    if "type" in fields:
        options["content_type"] = fields["type"].decode()
    if "header" in fields:
        name, _, value = fields["header"].decode().partition(":")
        options["headers"] = {name: value}
    return options


def report(status: Status) -> None:
    say("status", state=status.state, code=status.error and status.error.code, retry=status.retry_in_ms)


def handle(message: Message, stall: bool) -> None:
    fields = {"from": message.sender, "type": message.content_type, "time": message.time_ms}
    header = next((":".join(pair) for pair in message.headers.items()), None)
    topic, payload, retained = message.topic, message.payload, message.retained
    say("message", topic=topic, payload=payload, retained=retained, id=message.id, header=header, **fields)
    if stall:
        threading.Event().wait()
    if message.expects_reply:
        message.reply(b"re:" + payload)


class Commands:
    def __init__(self) -> None:
        self.client: Client
        self.subscriptions: dict[bytes, Subscription] = {}

    def connect(self, fields: Fields) -> Answer:
        options: dict[str, Any] = {"outbox_bytes": int(fields["outbox"])} if "outbox" in fields else {}
        name = fields["name"].decode() if "name" in fields else None
        client = connect(
            fields["access"].decode(), folder=os.fsdecode(fields["folder"]), name=name, **options
        )
        client.on("status", report)
        client.on("refused", lambda refused: say("refused", id=refused.id, code=refused.error.code))
        client.on("ended", lambda ended: say("ended", filter=ended.filter, code=ended.error.code))
        client.on("loss", lambda loss: say("loss", **vars(loss)))
        report(client.status)
        self.client = client
        return {"name": client.name}

    def publish(self, fields: Fields) -> Answer:
        return {"id": self.client.publish(fields["topic"].decode(), fields["payload"], **options_of(fields))}

    def enqueue(self, fields: Fields) -> Answer:
        id = self.client.enqueue(fields["topic"].decode(), fields["payload"], **options_of(fields))
        return {"id": id, "saved": True}

    def flush(self, _: Fields) -> None:
        self.client.flush()

    def pending(self, _: Fields) -> Answer:
        return {"count": self.client.pending}

    def subscribe(self, fields: Fields) -> None:
        stall, durable = fields.get("stall") == b"1", fields.get("durable") == b"1"
        self.subscriptions[fields["filter"]] = self.client.subscribe(
            fields["filter"].decode(), lambda message: handle(message, stall), durable=durable
        )

    def unsubscribe(self, fields: Fields) -> None:
        self.subscriptions[fields["filter"]].unsubscribe()

    def request(self, fields: Fields) -> Answer:
        reply = self.client.request(
            fields["topic"].decode(), fields["payload"], timeout_ms=int(fields["timeout"])
        )
        return {"from": reply.sender, "payload": reply.payload}

    def close(self, _: Fields) -> None:
        if hasattr(self, "client"):
            self.client.close()


def main() -> None:
    commands = Commands()
    for line in sys.stdin:
        word, *pairs = line.rstrip("\n").split(" ")
        fields = {key: unquote_to_bytes(value) for key, _, value in (pair.partition("=") for pair in pairs)}
        try:
            say("ok", **(getattr(commands, word)(fields) or {}))
        except EdgesealError as error:
            say("error", code=error.code, message=error)
        if word == "close":
            break


if __name__ == "__main__":
    main()
