"""AMA_WIRE_LOG: each model request and its reply, as JSON lines."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from itertools import count
from pathlib import Path

from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES, dump
from ama.application.ports.system import Clock, Warn, now_ms
from ama.domain.phrase import phrase
from ama.domain.secrets import MASK, Secrets
from ama.domain.text import shown

# Any other request header may be a credential of the user's own.
_PLAIN_HEADERS = {
    "accept",
    "content-type",
    "anthropic-version",
    "anthropic-beta",
    "x-session-affinity",
    "x-session-id",
    "x-client-request-id",
}


class WireLog:
    def __init__(self, path: Path, secrets: Secrets, clock: Clock, warn: Warn) -> None:
        self._path: Path | None = path
        self._secrets = secrets
        self._clock = clock
        self._warn = warn
        self._numbers = count(1)

    def request(self, url: str, headers: Mapping[str, str], body: bytes) -> str:
        """Returns the id that ties the reply's lines to this one."""
        call = f"{os.getpid()}-{next(self._numbers)}"
        safe = {name: value if name in _PLAIN_HEADERS else MASK for name, value in headers.items()}
        self._write(call, "request", url=shown(url), headers=safe, body=body.decode())
        return call

    async def response(
        self, call: str, status: int, headers: Mapping[str, str], chunks: AsyncIterable[bytes]
    ) -> AsyncIterator[bytes]:
        safe = {name: MASK if name == "set-cookie" else value for name, value in headers.items()}
        self._write(call, "response", status=status, headers=safe)
        pending = bytearray()
        try:
            async for chunk in chunks:
                # Whole lines only, so that no secret or character is cut in two.
                lines, newline, rest = chunk.rpartition(b"\n")
                if newline or len(pending) > MAX_PAYLOAD_BYTES:
                    self._data(call, pending + lines + newline)
                    pending.clear()
                pending += rest
                yield chunk
        finally:
            if pending:
                self._data(call, pending)

    def failure(self, call: str, message: str) -> None:
        self._write(call, "failure", message=message)

    def _data(self, call: str, data: bytearray) -> None:
        self._write(call, "data", text=data.decode(errors="replace"))

    def _write(self, call: str, kind: str, **fields: object) -> None:
        if self._path is None:
            return
        record = dump({"call": call, "type": kind, "at": now_ms(self._clock), **fields})
        try:
            with open(self._path, "ab", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(self._secrets.mask(record.decode()).encode() + b"\n")
        except OSError as error:
            self._warn(
                phrase(
                    "AMA_WIRE_LOG: cannot write {path}: {reason}. Logging is off.",
                    path=self._path,
                    reason=error.strerror,
                )
            )
            self._path = None
