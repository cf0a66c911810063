"""Publishes 0 to 89 with paho, thirty at each QoS, and prints them as they come back."""

import sys
from queue import Queue

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

port, level, name, secret, topic = sys.argv[1:]
heard: Queue[str] = Queue()
client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion(int(level)))
client.username_pw_set(name, secret)
client.on_subscribe = lambda *_: heard.put("subscribed")
client.on_message = lambda _client, _data, message: heard.put(message.payload.decode())
client.connect("127.0.0.1", int(port))
client.subscribe(topic, qos=2)
client.loop_start()

heard.get(timeout=60)
for qos in range(3):
    for sent in [client.publish(topic, str(30 * qos + index), qos) for index in range(30)]:
        sent.wait_for_publish(timeout=60)
for _ in range(90):
    print(heard.get(timeout=60))
client.disconnect()
client.loop_stop()
