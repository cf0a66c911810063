"""The handshake's primitives, as the functions of `es_crypto` in edgeseal/port.h."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_bool, c_size_t, c_void_p, memmove, string_at

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305


def _give(address: int, result: bytes) -> bool:
    memmove(address, result, len(result))
    return True


def _sha256(_context: int, digest: int, data: int, size: int) -> bool:
    return _give(digest, hashlib.sha256(string_at(data, size)).digest())


def _x25519(_context: int, output: int, scalar: int, point: int) -> bool:
    ours = X25519PrivateKey.from_private_bytes(string_at(scalar, 32))
    try:
        return _give(output, ours.exchange(X25519PublicKey.from_public_bytes(string_at(point, 32))))
    except ValueError:  # a point of low order
        return False


def _seal(_context: int, sealed: int, key: int, nonce: int, ad: int, text: int, size: int) -> bool:
    cipher = ChaCha20Poly1305(string_at(key, 32))
    return _give(sealed, cipher.encrypt(string_at(nonce, 12), string_at(text, size), string_at(ad, 32)))


def _open(_context: int, text: int, key: int, nonce: int, ad: int, sealed: int, size: int) -> bool:
    cipher = ChaCha20Poly1305(string_at(key, 32))
    try:
        return _give(text, cipher.decrypt(string_at(nonce, 12), string_at(sealed, size), string_at(ad, 32)))
    except InvalidTag:
        return False


def _callback(function: Callable[..., bool], pointers: int, sized: bool = True) -> object:
    def guarded(*arguments: int) -> bool:
        # ctypes would hand the core an undefined result, which could pass for success.
        try:
            return function(*arguments)
        except BaseException:
            logging.getLogger("edgeseal").exception("a primitive of the handshake failed")
            return False

    return CFUNCTYPE(c_bool, *[c_void_p] * pointers, *[c_size_t] * sized)(guarded)


PRIMITIVES = (
    _callback(_sha256, 3),
    _callback(_x25519, 4, sized=False),
    _callback(_seal, 6),
    _callback(_open, 6),
)
