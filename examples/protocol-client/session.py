"""The bytes of docs/protocol.md: frames, the handshake and sealing. Nothing here touches a socket."""

import hmac
import secrets
import struct
from collections.abc import Iterator

from Crypto.Cipher import Ascon
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from cryptography.exceptions import InvalidTag
from noise.connection import NoiseConnection
from noise.exceptions import NoiseValueError

import wire_pb2 as wire

VERSION = 1
# From proto/suites.json.
SUITE, SUITE_ID, KEY_BYTES, NONCE_BYTES, TAG_BYTES = "ascon-aead128", 4, 16, 16, 16
CLIENT, WORKER = 0, 1


class BrokenSession(Exception):
    """Something came that the worker cannot have sent next. The cure is a new handshake."""


def frame(kind: int, body: bytes) -> bytes:
    return bytes([kind]) + len(body).to_bytes(3, "little") + body


def take(data: bytes, start: int, size: int) -> bytes:
    if start + size > len(data):
        raise BrokenSession("a frame is cut short")
    return data[start : start + size]


def number_at(data: bytes, start: int, size: int = 4) -> int:
    return int.from_bytes(take(data, start, size), "little")


def split_frames(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the kind and the body of each frame in a WebSocket message."""
    at = 0
    while at < len(message):
        size = number_at(message, at + 1, 3)
        yield message[at], take(message, at + 4, size)
        at += 4 + size


class Lane:
    """One of a session's four keys, with its count of messages."""

    def __init__(self, session_id: int, kind: int, sender: int, key: bytes) -> None:
        self.count = 0
        self._session_id = session_id
        self._kind = kind
        self._key = key[:KEY_BYTES]
        self._associated_data = struct.pack("<BBBxI", VERSION, kind, sender, session_id)

    def _next_cipher(self) -> Ascon.AsconCipher:
        nonce = self.count.to_bytes(NONCE_BYTES, "little")
        self.count += 1
        return Ascon.new(key=self._key, nonce=nonce).update(self._associated_data)

    def seal(self, plaintext: bytes) -> bytes:
        """Returns a whole frame that holds this one message."""
        head = struct.pack("<III", self._session_id, self.count, len(plaintext) + TAG_BYTES)
        ciphertext, tag = self._next_cipher().encrypt_and_digest(plaintext)
        return frame(self._kind, head + ciphertext + tag)

    def open(self, body: bytes) -> Iterator[bytes]:
        if number_at(body, 4) != self.count:
            raise BrokenSession("a counter is not the next one")
        at = 8
        while at < len(body):
            sealed = take(body, at + 4, number_at(body, at))
            at += 4 + len(sealed)
            try:
                plaintext = self._next_cipher().decrypt_and_verify(sealed[:-TAG_BYTES], sealed[-TAG_BYTES:])
            except ValueError:
                raise BrokenSession("a message does not open") from None
            yield plaintext


class Session:
    def __init__(self, session_id: int, keys: bytes) -> None:
        self.id = session_id
        self.data_out = Lane(session_id, wire.FRAME_KIND_DATA, CLIENT, keys[0:32])
        self.control_out = Lane(session_id, wire.FRAME_KIND_CONTROL, CLIENT, keys[32:64])
        self.data_in = Lane(session_id, wire.FRAME_KIND_DATA, WORKER, keys[64:96])
        self.control_in = Lane(session_id, wire.FRAME_KIND_CONTROL, WORKER, keys[96:128])
        self.next_secret = keys[128:160]


class Handshake:
    def __init__(self, name: str, secret: bytes) -> None:
        self.session_id = 1 + secrets.randbelow(2**32 - 1)
        key_id = hmac.digest(secret, b"edgeseal v1 key id", "sha256")[:8]
        head = struct.pack("<BBI8s64s", VERSION, SUITE_ID, self.session_id, key_id, name.encode())
        self._noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        self._noise.set_as_initiator()
        self._noise.set_psks(secret)
        self._noise.set_prologue(b"edgeseal" + head)
        self._noise.start_handshake()
        self.hello = frame(wire.FRAME_KIND_HELLO, head + self._noise.write_message())

    def finish(self, welcome_body: bytes) -> tuple[wire.Welcome, Session]:
        try:
            payload = self._noise.read_message(welcome_body[4:])
        except (InvalidTag, NoiseValueError, ValueError):
            raise BrokenSession("the welcome does not open") from None
        # The initiator sends with k1 and receives with k2.
        state = self._noise.noise_protocol
        split = state.cipher_state_encrypt.k + state.cipher_state_decrypt.k
        salt = self._noise.get_handshake_hash()
        keys = HKDF(split, 160, salt, SHA256, context=b"edgeseal v1 session keys")
        return wire.Welcome.FromString(bytes(payload)), Session(self.session_id, keys)
