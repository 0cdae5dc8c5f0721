import asyncio
import sys
from collections.abc import Callable
from typing import BinaryIO

from pydantic_core import to_json

from ama.application.events import Event, MessageUpdate
from ama.domain.conversation.stream import Delta

_DELTA = (
    b'{"type":"message_update",'
    b'"assistantMessageEvent":{"type":"%s","contentIndex":%d,"delta":%s}}\n'
)


class JsonLines:
    """Writes to stdout once per pass of the event loop. The write blocks while the reader is
    behind, which holds back the stream instead of piling it up."""

    def __init__(
        self,
        encode: Callable[[object], bytes],
        on_closed: Callable[[], object],
        output: BinaryIO | None = None,
    ) -> None:
        self._encode = encode
        self._on_closed = on_closed
        self._pending: list[bytes] = []
        self._output = output or sys.stdout.buffer
        self.closed = False

    def event(self, event: Event) -> None:
        # Nearly every event is a short delta, which a template writes in a fraction of the time.
        delta = event.assistant_message_event if type(event) is MessageUpdate else None
        if type(delta) is Delta and delta.delta.isascii():
            self.put(_DELTA % (delta.type.encode(), delta.content_index, to_json(delta.delta)))
        else:
            self.write(event)

    def write(self, value: object) -> None:
        self.put(self._encode(value))

    def flush(self) -> None:
        lines, self._pending = b"".join(self._pending), []
        if self.closed or not lines:
            return
        try:
            self._output.write(lines)
            self._output.flush()
        except OSError:
            self.closed = True
            self._on_closed()

    def put(self, line: bytes) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self.flush)
        self._pending.append(line)
