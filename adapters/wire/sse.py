"""Server-sent events, read as bytes: only CR and LF end a line, never U+2028."""

from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES, dump
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase

_BOM = b"\xef\xbb\xbf"
_OTHER_FIELDS = (b":", b"id:", b"retry:")
_ERROR_EVENT = (b"event: error", b"event:error")


class SseReader:
    """Turns a body, cut anywhere, into `data` payloads in linear time."""

    def __init__(self) -> None:
        self.stray = bytearray()
        """The lines that are no part of any event: all of a body that is not a stream."""
        self._tail = bytearray()
        self._data: bytes | bytearray | None = None
        self._after_cr = False
        self._is_error = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_cr or b"\r" in chunk:
            chunk = self._with_lf_only(chunk)
        lines = chunk.split(b"\n")
        if len(chunk) > MAX_PAYLOAD_BYTES:
            _check_size(max(map(len, lines)))
        rest = lines.pop()
        if self._tail and lines:
            _check_size(len(self._tail) + len(lines[0]))
            lines[0] = b"".join((self._tail, lines[0]))
            self._tail.clear()
        if rest:
            self._tail += rest
            _check_size(len(self._tail))

        payloads = []
        data = self._data
        for line in lines:
            if not line:
                if data:
                    payloads.append(
                        data if type(data) is bytes and not self._is_error else self._event(data)
                    )
                data, self._is_error = None, False
            elif (field := line[:6]) == b"data: " and data is None:
                data = line[6:]
            elif field != b"event:":
                data = self._other_line(line, data)
            elif line in _ERROR_EVENT:
                self._is_error = True
        self._data = data
        return payloads

    def finish(self) -> list[bytes]:
        """The last event, if the body ended without its blank line. It may be cut short."""
        return self.feed(b"\n\n")

    def _with_lf_only(self, chunk: bytes) -> bytes:
        if not chunk:
            return chunk
        unseen = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        return unseen.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _other_line(self, line: bytes, data: bytes | bytearray | None) -> bytes | bytearray | None:
        line = line.removeprefix(_BOM)
        if line.startswith(b"data:"):
            value = line[5:].removeprefix(b" ")
            if data is None:
                return value
            joined = data if isinstance(data, bytearray) else bytearray(data)
            joined += b"\n" + value
            _check_size(len(joined))
            return joined
        if line.startswith(b"error:"):  # llama.cpp's own field
            self._is_error = True
            return line[6:].strip()
        if line.startswith(b"event:"):
            self._is_error = line in _ERROR_EVENT
        elif not line.startswith(_OTHER_FIELDS):
            self.stray += line + b"\n"
            _check_size(len(self.stray))
        return data

    def _event(self, data: bytes | bytearray) -> bytes:
        """An `error` event always reads as `{"error": ...}`, whatever its data looks like."""
        payload = bytes(data)
        if not self._is_error:
            return payload
        if not payload.lstrip().startswith(b"{"):
            return dump({"error": payload.decode(errors="replace")})
        return b'{"error":' + payload + b"}"


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_PAYLOAD_BYTES:
        raise CallFailed(
            "bad_reply",
            phrase("one event is past the limit of {limit} MB", limit=MAX_PAYLOAD_BYTES >> 20),
        )
