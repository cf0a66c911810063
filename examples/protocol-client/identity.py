"""Who a client is, and the secrets that may prove it."""

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlsplit


def decode_secret(text: str) -> bytes:
    secret = base64.urlsafe_b64decode(text + "=")
    if len(secret) != 32:
        raise ValueError("a secret is 32 bytes")
    return secret


def encode_secret(secret: bytes) -> str:
    return base64.urlsafe_b64encode(secret).decode().rstrip("=")


@dataclass
class Identity:
    """Its file is a credential with one more field, `others`, for what a rotation left undecided."""

    file: Path
    gateway: str
    name: str
    suite: str
    secrets: list[bytes]

    @classmethod
    def load(cls, file: Path) -> Self:
        fields = json.loads(file.read_text())
        if fields.get("version") != 1:
            raise ValueError(f"{file} is not a credential of version 1")
        secrets = [decode_secret(text) for text in [fields["secret"], *fields.get("others", [])]]
        return cls(file, fields["gateway"], fields["name"], fields["suite"], secrets)

    @classmethod
    def from_invite(cls, invite: str, file: Path) -> Self:
        fields = dict(parse_qsl(urlsplit(invite).fragment))
        if fields.get("v") != "1" or not fields.keys() >= set("gnsk"):
            raise ValueError("that is not an invite of version 1")
        return cls(file, fields["g"], fields["n"], fields["s"], [decode_secret(fields["k"])])

    def store(self, secrets: list[bytes]) -> None:
        """Replaces the file in one step and syncs it, because a lost secret locks the client out."""
        first, *others = map(encode_secret, secrets)
        fields = {"version": 1, "gateway": self.gateway, "name": self.name, "suite": self.suite}
        draft = self.file.with_name(self.file.name + ".new")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            json.dump(fields | {"secret": first, "others": others}, out)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(self.file)
        folder = os.open(self.file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        self.secrets = secrets
