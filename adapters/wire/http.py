"""HTTP for everything in ama. The client behind it loads with the first request."""

from collections.abc import AsyncIterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from ama.adapters.clock import time_limit
from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES, dump, load
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase
from ama.domain.text import shown
from ama.domain.units import MB
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.adapters.wire.transport import Response, Transport


@value
class HttpReply:
    status: int
    headers: Mapping[str, str]
    """Named in lower case."""
    body: bytes

    def json(self) -> Any:
        """Raises ValueError if the body is no JSON."""
        return load(self.body)


class Http:
    def __init__(self, environ: Mapping[str, str], client: Any = None) -> None:
        """`client` is the caller's own `httpx.AsyncClient`: used as it is, and never closed."""
        self._environ = environ
        self._client = client
        self._transport: Transport | None = None

    def open(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> AbstractAsyncContextManager["Response"]:
        """A reply to be read as it arrives, with no time limit once connected."""
        return self._loaded().open(method, url, headers, body)

    def check_route(self, url: str) -> None:
        """Raises CallFailed for a proxy or certificate setting that is unusable. Sends nothing."""
        self._loaded().check_route(url)

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        form: Mapping[str, str] | None = None,
        timeout_s: float = 30,
        max_bytes: int = MAX_PAYLOAD_BYTES,
    ) -> HttpReply:
        """The whole reply, whatever its status. Raises CallFailed if none arrives."""
        sent, body = {"accept": "application/json", "accept-encoding": "gzip"}, None
        if form is not None:
            sent["content-type"] = "application/x-www-form-urlencoded"
            body = urlencode(form).encode()
        elif json is not None:
            sent["content-type"], body = "application/json", dump(json)
        opened = self.open(method, url, {**sent, **(headers or {})}, body)
        try:
            async with time_limit(timeout_s), opened as response:
                received = await _read_past(response.chunks, max_bytes)
        except TimeoutError:
            message = phrase(
                "{url} did not answer within {timeout_s:g} s. Try again.",
                url=shown(url),
                timeout_s=timeout_s,
            )
            raise CallFailed("network", message) from None
        if len(received) > max_bytes:
            message = phrase(
                "The reply of {url} is past the limit of {limit:g} MB. Check the address.",
                url=shown(url),
                limit=max_bytes / MB,
            )
            raise CallFailed("bad_reply", message)
        return HttpReply(response.status, response.headers, received)

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.aclose()

    def _loaded(self) -> "Transport":
        if self._transport is None:
            from ama.adapters.wire.transport import Transport

            self._transport = Transport(self._environ, self._client)
        return self._transport


async def _read_past(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes:
    """Read to the end, or until just past `max_bytes`."""
    received = bytearray()
    async for chunk in chunks:
        received += chunk
        if len(received) > max_bytes:
            break
    return bytes(received)
