"""Reads every note, through restarts of either side, and answers its sender."""

import http.client
import json
import sys
import time
from typing import Any

from edgeseal_api import Problem, call

CONSUMER = "/consumers/notes"


def handle(message: dict[str, Any]) -> None:
    # A crash before the acknowledgement repeats a page. In a database, make message["id"] a unique key.
    print(json.dumps(message), flush=True)
    answer = {"topic": f"commands/{message['from']}/seen", "json": {"id": message["id"]}, "ttlMs": 60_000}
    # With this key, a note that is handled twice is still answered once.
    call("POST", "/messages", answer, idempotency_key=message["id"])


def take_page() -> None:
    try:
        page = call("GET", f"{CONSUMER}/messages?waitMs=30000")
    except Problem as problem:
        if problem.code != "cursor_trimmed":
            raise
        print("some notes left the log before they were read", file=sys.stderr)
        page = {"items": [], "cursor": problem.cursor}
    for message in page["items"]:
        handle(message)
    call("POST", f"{CONSUMER}/ack", {"cursor": page["cursor"]})


def main() -> None:
    call("PUT", CONSUMER, {"filter": "sensors/+/note"})
    while True:
        try:
            take_page()
        except (OSError, http.client.HTTPException, Problem) as error:
            if isinstance(error, Problem) and error.status < 500:
                raise
            print(f"retrying: {error}", file=sys.stderr)
            time.sleep(1)


if __name__ == "__main__":
    try:
        main()
    except (ConnectionError, Problem) as error:
        sys.exit(str(error))
