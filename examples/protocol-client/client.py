"""The rules of docs/protocol.md, in one thread: the link is served only while a call is waiting."""

import logging
import math
import random
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError
from websockets import Subprotocol, WebSocketException
from websockets.sync.client import ClientConnection, connect

import wire_pb2 as wire
from identity import Identity
from session import SUITE, TAG_BYTES, BrokenSession, Handshake, Session, number_at, split_frames

log = logging.getLogger("edgeseal")

ADMISSION_SECONDS = 10
MAX_BACKOFF_SECONDS = 5
# What fits in a WebSocket message, with room for the rest of a Publish and its frame.
MAX_CONTENT_BYTES = 2**20 - 1024
SECRET_REFUSALS = range(wire.REASON_REVOKED, wire.REASON_RENEW)


def reason_name(reason: int) -> str:
    # A later worker may know more reasons.
    if reason not in wire.Reason.values():
        return f"reason {reason}"
    return wire.Reason.Name(reason).removeprefix("REASON_").lower()


def message_id(name: str, stream: bytes, number: int) -> str:
    return f"{name}/{stream.hex()}/{number}"


class Refused(Exception):
    """The worker refused the secret, or refused or ended a subscription."""

    def __init__(self, reason: int) -> None:
        super().__init__(reason_name(reason))


@dataclass
class Outgoing:
    id: str
    publish: wire.Publish
    queued_at: float = field(default_factory=time.monotonic)
    # Its share of the window: zero until it is sent in the present session.
    sealed_bytes: int = 0
    refusal: str | None = None


@dataclass
class Subscription:
    # Kept up to date, so that sending it again resumes the subscription.
    subscribe: wire.Subscribe
    confirmed: bool = False
    inbox: deque[wire.Delivery] = field(default_factory=deque)


class Client:
    _socket: ClientConnection
    _session: Session

    def __init__(self, identity: Identity) -> None:
        if identity.suite != SUITE:
            raise ValueError(f"this client has only {SUITE}: add it with --suite {SUITE}")
        self.identity = identity
        self._secrets_to_try = deque(identity.secrets)
        self._stream = secrets.token_bytes(8)
        self._last_number = 0
        self._outbox: dict[int, Outgoing] = {}
        self._subscriptions: dict[int, Subscription] = {}

        self._link: ExitStack | None = None
        self._failures = 0
        self._retry_at = 0.0
        self._give_up_at = math.inf
        self._handshake: Handshake | None = None
        self._welcome: wire.Welcome | None = None
        # Set from `ready` to the session's end.
        self._limits: wire.Limits | None = None
        self._previous_session = 0
        # At the previous heartbeat: what we had sent, and what the worker had received.
        self._last_beat = (0, 0)

    @property
    def stream_name(self) -> str:
        """What the ids of this start's messages begin with."""
        return f"{self.identity.name}/{self._stream.hex()}"

    def connect(self) -> None:
        """Waits for a session. Other calls do so too, and again whenever one ends."""
        self.wait(lambda: self._limits is not None)

    def publish(self, content: wire.Content, ttl_ms: int = 0, reply_permit: bytes = b"") -> Outgoing:
        """Puts a message in the outbox. `flush` waits for its receipt."""
        if content.ByteSize() > MAX_CONTENT_BYTES:
            raise ValueError("the message does not fit in a frame")
        self._last_number += 1
        publish = wire.Publish(
            stream=self._stream,
            number=self._last_number,
            content=content.SerializeToString(),
            ttl_ms=ttl_ms,
            reply_permit=reply_permit,
        )
        outgoing = Outgoing(message_id(self.identity.name, self._stream, publish.number), publish)
        self._outbox[publish.number] = outgoing
        return outgoing

    def flush(self) -> None:
        self.wait(lambda: not self._outbox)

    def subscribe(self, topic_filter: str, durable: bool = False) -> Subscription:
        handle = max(self._subscriptions, default=0) + 1
        subscription = Subscription(wire.Subscribe(handle=handle, filter=topic_filter, durable=durable))
        self._subscriptions[handle] = subscription
        self._tell(wire.ClientControl(subscribes=[subscription.subscribe]))
        self.wait(lambda: subscription.confirmed)
        return subscription

    def receive(self, subscription: Subscription, timeout: float = math.inf) -> wire.Delivery:
        """The next delivery. It comes again in a later session unless it is acknowledged."""
        self.wait(lambda: bool(subscription.inbox), timeout)
        return subscription.inbox.popleft()

    def acknowledge(self, delivery: wire.Delivery) -> None:
        subscription = self._subscriptions[delivery.handle]
        subscription.subscribe.resume_position = delivery.position
        if subscription.confirmed:
            self._tell(
                wire.ClientControl(acks=[wire.Ack(handle=delivery.handle, position=delivery.position)])
            )

    def close(self) -> None:
        self._tell(wire.ClientControl(bye=True))
        self._hang_up()

    def wait(self, done: Callable[[], bool], timeout: float = math.inf) -> None:
        """Serves the link until `done`, through any number of sockets and sessions."""
        deadline = time.monotonic() + timeout
        while not done():
            if time.monotonic() >= deadline:
                raise TimeoutError("no answer came in time")
            try:
                self._step(deadline)
            except (BrokenSession, DecodeError) as error:
                self._end_session(str(error))
            except (ConnectionError, WebSocketException) as error:
                self._hang_up()
                self._end_session(f"the link failed: {error}")

    def _step(self, deadline: float) -> None:
        now = time.monotonic()
        if now >= self._give_up_at:
            raise ConnectionError("the worker is silent")
        if self._handshake is None and now >= self._retry_at:
            self._say_hello()
        self._send_outbox()
        wake_at = min(deadline, self._give_up_at, math.inf if self._handshake else self._retry_at)
        pause = max(0, wake_at - time.monotonic())
        if self._link is None:
            time.sleep(pause)
            return
        try:
            message = self._socket.recv(pause, decode=False)
        except TimeoutError:
            return
        for kind, body in split_frames(message):
            self._on_frame(kind, body)

    def _say_hello(self) -> None:
        if self._link is None:
            link = ExitStack()
            try:
                # Ciphertext does not compress, and the heartbeats do the work of pings.
                self._socket = link.enter_context(
                    connect(
                        self.identity.gateway,
                        subprotocols=[Subprotocol("edgeseal.v1")],
                        compression=None,
                        ping_interval=None,
                        close_timeout=1,
                    )
                )
            except OSError as error:
                raise ConnectionError(error) from error
            self._link = link
            log.info("socket opened")
        self._handshake = Handshake(self.identity.name, self._secrets_to_try[0])
        self._give_up_at = time.monotonic() + ADMISSION_SECONDS
        self._socket.send(self._handshake.hello)

    def _hang_up(self) -> None:
        if self._link is not None:
            self._link.close()
        self._link = None

    def _end_session(self, why: str, pause: float | None = None) -> None:
        log.info("session ended: %s", why)
        self._handshake = self._welcome = self._limits = None
        self._give_up_at = math.inf
        self._retry_at = time.monotonic() + (self._backoff() if pause is None else pause)
        for outgoing in self._outbox.values():
            outgoing.sealed_bytes = 0
        for subscription in self._subscriptions.values():
            subscription.confirmed = False
            subscription.inbox.clear()

    def _backoff(self) -> float:
        self._failures = min(self._failures + 1, 10)
        return random.uniform(0, min(MAX_BACKOFF_SECONDS, 0.1 * 2**self._failures))

    def _tell(self, control: wire.ClientControl) -> None:
        # Without a session or a socket nothing is lost: the next session's Subscribe says it again.
        if self._limits is not None:
            with suppress(WebSocketException):
                self._socket.send(self._session.control_out.seal(control.SerializeToString()))

    def _send_outbox(self) -> None:
        if self._limits is None or not self._outbox:
            return
        lowest = next(iter(self._outbox))
        in_flight_bytes = 0
        for number, outgoing in self._outbox.items():
            if not outgoing.sealed_bytes:
                publish = outgoing.publish
                publish.held_before = number - lowest
                publish.age_ms = int((time.monotonic() - outgoing.queued_at) * 1000)
                size = publish.ByteSize() + TAG_BYTES
                if number - lowest >= self._limits.in_flight_messages:
                    return
                if in_flight_bytes + size > self._limits.in_flight_bytes:
                    return
                self._socket.send(self._session.data_out.seal(publish.SerializeToString()))
                outgoing.sealed_bytes = size
            in_flight_bytes += outgoing.sealed_bytes

    def _on_frame(self, kind: int, body: bytes) -> None:
        # Ignored: frames of unknown kinds, and those of sessions that are over.
        if self._handshake is None:
            return
        if kind == wire.FRAME_KIND_NOTICE:
            notice = wire.Notice.FromString(body)
            if notice.session in (0, self._handshake.session_id):
                self._on_notice(notice)
        elif (
            kind not in (wire.FRAME_KIND_WELCOME, wire.FRAME_KIND_CONTROL, wire.FRAME_KIND_DATA)
            or number_at(body, 0) != self._handshake.session_id
        ):
            return
        elif self._welcome is None:
            if kind == wire.FRAME_KIND_WELCOME:
                self._on_welcome(*self._handshake.finish(body))
        elif kind == wire.FRAME_KIND_CONTROL:
            for plaintext in self._session.control_in.open(body):
                self._on_control(wire.WorkerControl.FromString(plaintext))
        elif kind == wire.FRAME_KIND_DATA:
            for plaintext in self._session.data_in.open(body):
                self._on_delivery(wire.Delivery.FromString(plaintext))

    def _on_notice(self, notice: wire.Notice) -> None:
        # Anyone on the path can forge a notice, so its delay is capped.
        delay = min(notice.retry_after_ms / 1000, 60)
        why = reason_name(notice.reason)
        if notice.reason == wire.REASON_SESSION_LOST:
            self._end_session(why, random.uniform(0, delay))
            return
        if notice.reason == wire.REASON_UNKNOWN_CLIENT:
            self._secrets_to_try.rotate(-1)
        self._end_session(why, delay + self._backoff())

    def _on_refused_secret(self, reason: int) -> None:
        self._end_session(reason_name(reason), 0)
        if len(self._secrets_to_try) == 1:
            raise Refused(reason)
        self._secrets_to_try.popleft()

    def _on_welcome(self, welcome: wire.Welcome, session: Session) -> None:
        if welcome.refusal:
            self._on_refused_secret(welcome.refusal)
            return
        if welcome.rotate:
            self.identity.store([*self.identity.secrets, session.next_secret])
            self._secrets_to_try.append(session.next_secret)
        self._welcome, self._session = welcome, session
        confirm = wire.Confirm(rotate=welcome.rotate, previous_session=self._previous_session)
        self._socket.send(session.control_out.seal(wire.ClientControl(confirm=confirm).SerializeToString()))

    def _on_ready(self, limits: wire.Limits) -> None:
        if self._welcome is not None and self._welcome.rotate:
            self.identity.store([self._session.next_secret])
            self._secrets_to_try = deque(self.identity.secrets)
            log.info("secret rotated")
        self._limits = limits
        self._previous_session = self._session.id
        self._failures = 0
        self._last_beat = (0, 0)
        log.info("session ready")
        if self._subscriptions:
            self._tell(
                wire.ClientControl(subscribes=[each.subscribe for each in self._subscriptions.values()])
            )

    def _on_control(self, control: wire.WorkerControl) -> None:
        if control.HasField("ready"):
            self._on_ready(control.ready.limits)
        self._note_sign_of_life()
        for receipt in control.receipts:
            self._on_receipt(receipt)
        for subscribed in control.subscribed:
            self._on_subscribed(subscribed)
        for loss in control.losses:
            log.warning("deliveries lost: %d expired, %d overflowed", loss.expired, loss.overflowed)
            self._tell(wire.ClientControl(acks=[wire.Ack(handle=loss.handle, loss=True)]))
        for ended in control.ended:
            del self._subscriptions[ended.handle]
        if control.HasField("heartbeat"):
            self._on_heartbeat(control.heartbeat)
        if control.close in SECRET_REFUSALS:
            self._on_refused_secret(control.close)
        elif control.close:
            self._end_session(reason_name(control.close))
        if control.ended:
            raise Refused(control.ended[0].reason)

    def _on_receipt(self, receipt: wire.Receipt) -> None:
        for number in [number for number in self._outbox if number <= receipt.through]:
            outgoing = self._outbox.pop(number)
            for refusal in receipt.refusals:
                if refusal.first <= number <= refusal.last:
                    outgoing.refusal = reason_name(refusal.reason)

    def _on_subscribed(self, subscribed: wire.Subscribed) -> None:
        subscription = self._subscriptions[subscribed.handle]
        subscribe = subscription.subscribe
        if subscribe.resume_id != subscribed.id:
            if subscribe.resume_id:
                log.warning("%s began afresh, and may have missed messages", subscribe.filter)
            subscribe.resume_id, subscribe.resume_position = subscribed.id, 0
        subscription.confirmed = True
        log.info("subscribed to %s", subscribe.filter)

    def _on_delivery(self, delivery: wire.Delivery) -> None:
        subscription = self._subscriptions.get(delivery.handle)
        if subscription is None or not subscription.confirmed:
            raise BrokenSession("a delivery came before its Subscribed")
        self._note_sign_of_life()
        subscription.inbox.append(delivery)

    def _note_sign_of_life(self) -> None:
        if self._limits is not None:
            self._give_up_at = time.monotonic() + 2.5 * self._limits.heartbeat_ms / 1000

    def _on_heartbeat(self, theirs: wire.Heartbeat) -> None:
        sent, received = self._session.data_out.count, self._session.data_in.count
        sent_before, arrived_before = self._last_beat
        if theirs.data_sent > received:
            raise ConnectionError("deliveries are being held back")
        if arrived_before == theirs.data_received < sent_before and not theirs.holding_back:
            raise ConnectionError("messages are not reaching the worker")
        self._last_beat = (sent, theirs.data_received)
        self._tell(wire.ClientControl(heartbeat=wire.Heartbeat(data_sent=sent, data_received=received)))
        log.debug("heartbeat answered")
