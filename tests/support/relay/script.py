"""What a test tells the relay to answer."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)  # a string is sent as it is
    id: str | None = None  # None: a fresh one in the protocol's style


@dataclass(frozen=True)
class Reply:
    text: str = ""
    thinking: str = ""
    calls: Sequence[Call] = ()
    stop: str | None = None  # the vendor's own word, in place of the one the content implies
    delay_s: float = 0  # real time between the stream's opening and its first content
    gap_s: float = 0  # real time between events after that
    delta_chars: int = 16


@dataclass(frozen=True)
class Fault:
    """An HTTP error, `Fault(503)`, or one of the mishaps that the class methods name.

    Without a `body`, the `message` goes out in the protocol's error shape. A fault that breaks a
    `reply` under way is billed like that reply; the others are free.
    """

    status: int = 500
    body: Any = None  # text, bytes or JSON
    headers: Mapping[str, str] = field(default_factory=dict)
    message: str = "The relay failed."
    code: str | None = None
    ending: Literal["error", "cut", "end", "hang"] | None = None
    reply: Reply | None = None
    after: Literal["start", "text", "call", "content"] = "content"
    chunks: Sequence[bytes] | None = None

    @classmethod
    def error_in_stream(
        cls, message: str = "Overloaded", text: str = "", status: int = 529
    ) -> Self:
        """200, then `text` if there is any, then the error event that stands for `status`."""
        after = "content" if text else "start"
        return cls(status, message=message, ending="error", reply=Reply(text), after=after)

    @classmethod
    def cut_in_text(cls, text: str = "This reply never reaches its end.") -> Self:
        """Drop the connection after the first text delta."""
        return cls(ending="cut", reply=Reply(text), after="text")

    @classmethod
    def cut_in_call(cls, call: Call) -> Self:
        """Drop the connection inside the call's arguments."""
        return cls(ending="cut", reply=Reply(calls=[call], delta_chars=4), after="call")

    @classmethod
    def no_finish(cls, reply: Reply | None = None) -> Self:
        """All the content and a clean end of the body, but no finish reason or terminal event."""
        return cls(ending="end", reply=reply or Reply("Unfinished"))

    @classmethod
    def hang(
        cls, reply: Reply | None = None, after: Literal["start", "text", "call"] = "start"
    ) -> Self:
        """Go silent until the client leaves, or finish the reply on `relay.release()`."""
        return cls(ending="hang", reply=reply or Reply("ok"), after=after)

    @classmethod
    def html(cls, status: int = 200) -> Self:
        page = "<!doctype html>\n<html><title>Relay console</title><body>Sign in</body></html>\n"
        return cls(status, page, {"content-type": "text/html; charset=utf-8"})

    @classmethod
    def redirect(cls, location: str, status: int = 307) -> Self:
        return cls(status, "", {"location": location})

    @classmethod
    def replay(cls, case: Mapping[str, Any]) -> Self:
        """A recorded stream: `status`, `contentType`, `chunks` or `chunksBase64`, and `drop`."""
        chunks = [chunk.encode() for chunk in case.get("chunks", ())]
        chunks += [base64.b64decode(chunk) for chunk in case.get("chunksBase64", ())]
        return cls(
            case.get("status", 200),
            headers={"content-type": case.get("contentType", "text/event-stream")},
            chunks=chunks,
            ending="cut" if case.get("drop") else "end",
        )
