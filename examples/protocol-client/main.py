"""Enrols, publishes, subscribes or makes a request. Results are JSON lines, and the log goes to stderr."""

import argparse
import json
import logging
import math
import sys
import time
from contextlib import closing
from pathlib import Path

import wire_pb2 as wire
from client import Client, Outgoing, Refused, log, message_id
from identity import Identity


def text_content(topic: str, text: str, expects_reply: bool = False) -> wire.Content:
    return wire.Content(
        topic=topic,
        payload=text.encode(),
        content_type="text/plain",
        captured_at_ms=time.time_ns() // 1_000_000,
        expects_reply=expects_reply,
    )


def record_id(record: wire.Record) -> str:
    return message_id(record.sender, record.stream, record.number)


def print_record(record: wire.Record) -> None:
    text = record.content.payload.decode(errors="replace")
    line = {"id": record_id(record), "from": record.sender, "topic": record.content.topic, "text": text}
    print(json.dumps(line), flush=True)


def print_receipt(outgoing: Outgoing) -> None:
    print(json.dumps({"id": outgoing.id, "refusal": outgoing.refusal}), flush=True)


def publish(client: Client, topic: str, texts: list[str]) -> int:
    messages = [client.publish(text_content(topic, text)) for text in texts]
    client.flush()
    for outgoing in messages:
        print_receipt(outgoing)
    return int(any(outgoing.refusal for outgoing in messages))


def subscribe(client: Client, topic_filter: str, durable: bool, count: float, reply: str | None) -> int:
    subscription = client.subscribe(topic_filter, durable)
    while count > 0:
        delivery = client.receive(subscription)
        print_record(delivery.record)
        if reply is not None and delivery.reply_permit:
            answer = text_content(f"$replies/{record_id(delivery.record)}", reply)
            client.publish(answer, reply_permit=delivery.reply_permit)
        client.acknowledge(delivery)
        count -= 1
    client.flush()
    return 0


def request(client: Client, topic: str, text: str, seconds: float) -> int:
    # Only this start's replies: another program may be using the same name.
    replies = client.subscribe(f"$replies/{client.stream_name}/#")
    outgoing = client.publish(text_content(topic, text, expects_reply=True), ttl_ms=math.ceil(seconds * 1000))
    client.wait(lambda: bool(outgoing.refusal or replies.inbox), seconds)
    if outgoing.refusal:
        print_receipt(outgoing)
        return 1
    print_record(client.receive(replies).record)
    return 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="also log heartbeats")
    parser.add_argument("file", type=Path, help="a credential, or the file that `enrol` writes")
    commands = parser.add_subparsers(dest="command", required=True)

    commands.add_parser("enrol", help="trade an invite for a secret").add_argument("invite")

    pub = commands.add_parser("pub", help="publish each text, and wait for the receipts")
    pub.add_argument("topic")
    pub.add_argument("texts", nargs="+")

    sub = commands.add_parser("sub", help="print what is published")
    sub.add_argument("filter")
    sub.add_argument("--durable", action="store_true")
    sub.add_argument("--count", type=int, default=math.inf, help="end after this many")
    sub.add_argument("--reply", help="answer each request with this text")

    ask = commands.add_parser("request", help="publish, and print the first reply")
    ask.add_argument("topic")
    ask.add_argument("text")
    ask.add_argument("--seconds", type=float, default=30, help="how long to wait")
    return parser.parse_args()


def run(args: argparse.Namespace) -> int:
    if args.command != "enrol":
        identity = Identity.load(args.file)
    elif args.file.exists():
        # It may hold the only copy of a secret, even if its enrolment was cut short.
        raise ValueError(f"{args.file} exists: use it with another command, or name a new file")
    else:
        identity = Identity.from_invite(args.invite, args.file)
    with closing(Client(identity)) as client:
        client.connect()
        match args.command:
            case "pub":
                return publish(client, args.topic, args.texts)
            case "sub":
                return subscribe(client, args.filter, args.durable, args.count, args.reply)
            case "request":
                return request(client, args.topic, args.text, args.seconds)
    return 0


if __name__ == "__main__":
    arguments = parse_arguments()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
    try:
        sys.exit(run(arguments))
    except Refused as refusal:
        sys.exit(f"refused: {refusal}")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
