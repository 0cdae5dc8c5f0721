"""Turns the body of a 200 response into a finished reply or a failure. It does no I/O."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pydantic_core import from_json

from ama.adapters.wire.decoder import Decoder, ErrorInReply
from ama.adapters.wire.failures import classify, page_summary, quoted
from ama.adapters.wire.payload import as_object, dump, load
from ama.adapters.wire.sse import SseReader
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase
from ama.domain.text import shown

_WRONG_SHAPE = (AttributeError, KeyError, IndexError, TypeError, ValueError, RecursionError)


class ReplyReader:
    def __init__(
        self,
        decoder: Decoder,
        url: str,
        headers: Mapping[str, str],
        now: Callable[[], float],
        mask: Callable[[str], str] = str,
    ) -> None:
        self._decoder = decoder
        self._url = mask(shown(url))
        self._content_type = headers.get("content-type", phrase("no content type"))
        self._now = now
        self._mask = mask
        self._sse = SseReader()
        self._is_stream = False

    def feed(self, chunk: bytes) -> None:
        """Read the next bytes. Call it inside `reading()`."""
        decoder = self._decoder
        for data in self._sse.feed(chunk):
            self._is_stream = True
            try:
                payload = from_json(data)
            except ValueError:
                self._read_slowly(data)
                continue
            if type(payload) is dict:
                if payload.get("error"):
                    raise ErrorInReply(payload["error"])
                decoder.event(payload)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Makes each fault of the reply a CallFailed, and leaves the usage so far in the draft."""
        try:
            yield
        except ErrorInReply as reported:
            body = dump({"error": reported.error})
            raise classify(self._url, 200, {}, body, now=self._now(), mask=self._mask) from None
        except _WRONG_SHAPE as error:
            raise self._unusable(
                phrase("it does not follow the protocol ({error})", error=error)
            ) from error
        except CallFailed as failure:
            if failure.kind != "bad_reply":
                raise
            raise self._unusable(failure.message) from None
        finally:
            if self._decoder.counts:
                self._decoder.reply.usage = self._decoder.usage()

    def finish(self, cut: CallFailed | None = None) -> None:
        """End the reply. `cut` is what broke the connection; it is raised if more was to come."""
        decoder = self._decoder
        with self.reading():
            for data in self._sse.finish():
                self._is_stream = True
                if data == b"[DONE]" or _is_json(data):
                    self._read_slowly(data)
                else:
                    cut = cut or self._early_end()
            if self._sse.stray or not self._is_stream:
                self._read_stray(bytes(self._sse.stray), cut)
            if cut is None and self._is_stream:
                decoder.on_close()
            if decoder.stop is None:
                raise cut or self._early_end()
            decoder.reply.finish(decoder.stop, decoder.reply.raw_stop_reason)

    def _read_slowly(self, data: bytes) -> None:
        """Read what the fast parser refused. Anything but an object or `[DONE]` is a keep-alive."""
        data = data.strip()
        if data == b"[DONE]":
            self._decoder.on_done()
        elif data.startswith(b"{"):
            payload = load(data)
            _raise_reported(payload)
            self._decoder.event(payload)

    def _read_stray(self, body: bytes, cut: CallFailed | None) -> None:
        """Read bytes outside any event: a whole reply, or an error."""
        try:
            payload = load(body)
        except ValueError as error:
            if self._is_stream or cut:
                return
            if "limit of" in str(error):
                raise
            raise self._no_reply(body) from None
        for item in payload if isinstance(payload, list) else [payload]:
            _raise_reported(item)
            if not self._is_stream and isinstance(item, dict):
                self._decoder.whole(item)
        if not self._is_stream and self._decoder.stop is None and not self._decoder.reply.parts:
            failure = classify(self._url, 200, {}, body, now=self._now(), mask=self._mask)
            raise self._no_reply(body) if failure.kind == "server" else failure

    def _no_reply(self, body: bytes) -> CallFailed:
        what = phrase(
            "{page} ({content_type})", page=page_summary(body), content_type=self._content_type
        )
        if not body or (body.lstrip().startswith(b"{") and not _is_json(body)):
            message = phrase(
                "{url} sent no complete reply: {reason}. Try again.",
                url=self._url,
                reason=quoted(what, self._mask),
            )
            return CallFailed("network", message, may_be_billed=True)
        return CallFailed(
            "bad_reply",
            phrase("`baseUrl` may be wrong; it often ends in /v1. It sent {what}", what=what),
        )

    def _early_end(self) -> CallFailed:
        message = phrase(
            "The reply of {url} ended before it was complete. Try again.", url=self._url
        )
        return CallFailed("network", message, may_be_billed=True)

    def _unusable(self, reason: str) -> CallFailed:
        return CallFailed(
            "bad_reply",
            phrase(
                "The reply of {url} cannot be used: {reason}. AMA_WIRE_LOG=<file> records it.",
                url=self._url,
                reason=quoted(reason, self._mask),
            ),
        )


def _raise_reported(payload: object) -> None:
    if error := as_object(payload).get("error"):
        raise ErrorInReply(error)


def _is_json(data: bytes) -> bool:
    try:
        load(data)
    except ValueError:
        return False
    return True
