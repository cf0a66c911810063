"""publisher.py SUBJECT ACCESS TOPIC COUNT: publishes until all is acknowledged, and prints what that cost."""

import json
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import edgeseal
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

# How many messages each client may have without an acknowledgement.
WINDOW = 8192


@contextmanager
def timed() -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(json.dumps({"seconds": time.perf_counter() - wall, "cpuSeconds": time.process_time() - cpu}))


def run_edgeseal(credential: str, topic: str, payloads: list[bytes]) -> None:
    with edgeseal.connect(credential, storage="memory", when_full="wait") as client, timed():
        for payload in payloads:
            client.enqueue(topic, payload)
        client.flush()


class Paho:
    def __init__(self, url: str) -> None:
        self.acknowledged = 0
        self.awaited = 0
        self.reached = threading.Event()
        self.client = mqtt.Client(CallbackAPIVersion.VERSION2)
        # With a limit of its own, paho walks its window at each acknowledgement. So the caller keeps one.
        self.client.max_inflight_messages = 0
        self.client.on_publish = self._count
        parts = urlsplit(url)
        self.client.username_pw_set(parts.username, unquote(parts.password or ""))
        self.client.connect(parts.hostname or "", parts.port or 0)
        while not self.client.is_connected():
            self.client.loop()

    def _count(self, *_: object) -> None:
        self.acknowledged += 1
        if self.acknowledged == self.awaited:
            self.reached.set()

    def wait_for(self, count: int, threaded: bool) -> None:
        self.reached.clear()
        self.awaited = count
        while self.acknowledged < count:
            if threaded:
                self.reached.wait()
            else:
                self.client.loop()


def run_paho(url: str, topic: str, payloads: list[bytes], threaded: bool) -> None:
    paho = Paho(url)
    if threaded:
        paho.client.loop_start()
    connection = paho.client.socket()
    assert isinstance(connection, socket.socket)
    with timed():
        for sent, payload in enumerate(payloads):
            if sent - paho.acknowledged >= WINDOW:
                paho.wait_for(sent - WINDOW // 2, threaded)
            paho.client.publish(topic, payload, qos=1)
        # Nagle's algorithm has saved it packets so far, but would now hold the last one back.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        paho.wait_for(len(payloads), threaded)
    paho.client.disconnect()


def main(subject: str, access: str, topic: str, count: str) -> None:
    payloads = [b'{"n":%d,"celsius":21.53,"humidity":44.21}' % number for number in range(int(count))]
    if subject == "edgeseal":
        run_edgeseal(access, topic, payloads)
    else:
        run_paho(access, topic, payloads, threaded=subject == "peer:paho-thread")


if __name__ == "__main__":
    main(*sys.argv[1:])
