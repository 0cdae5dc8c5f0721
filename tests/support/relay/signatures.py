"""Signatures that hold for one protocol and model. They need no state, so they outlive a relay."""

import base64
import hashlib

from tests.support.relay.request import MESSAGES, Request

_SERIAL_CHARS = 8


def sign(request: Request, thinking: str, serial: int) -> str:
    return _seal(request, thinking, f"{serial:0{_SERIAL_CHARS}d}")


def is_genuine(request: Request, thinking: str, signature: str) -> bool:
    return signature == _seal(request, thinking, signature[:_SERIAL_CHARS])


def _seal(request: Request, thinking: str, serial: str) -> str:
    # Only Anthropic's signature covers the text; the others carry the reasoning themselves.
    covered = thinking if request.protocol == MESSAGES else ""
    digest = hashlib.sha256(f"{request.protocol}|{request.model}|{serial}|{covered}".encode())
    return serial + base64.b64encode(digest.digest()[:24]).decode()
