"""One HTTP/1.1 connection straight to a server, as an httpx transport.

h11 speaks the protocol. httpcore would wrap it in a pool and locks that one connection does not
need, and that slow both the start and each event of a stream.
"""

import ssl
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic

import h11
import httpx

from ama.adapters.wire.connections.sockets import KEEP_ALIVE_S, Socket, connect
from ama.domain.phrase import phrase

_MAX_HEAD_BYTES = 100 * 1024
_READ_BYTES = 64 * 1024


class DirectConnection(httpx.AsyncBaseTransport):
    """It serves one request at a time, and connects again whenever its socket is spent."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._socket: Socket | None = None
        self._reusable_until = 0.0

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        socket = await self._ready_socket(request)
        exchange = _Exchange(self, socket)
        try:
            await exchange.send(request)
            head = await exchange.receive_head()
        except BaseException:
            await self.aclose()
            raise
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=exchange)

    def keep_alive(self) -> None:
        self._reusable_until = monotonic() + KEEP_ALIVE_S

    async def aclose(self) -> None:
        if socket := self._socket:
            self._socket = None
            await socket.aclose()

    async def _ready_socket(self, request: httpx.Request) -> Socket:
        is_fresh, self._reusable_until = monotonic() < self._reusable_until, 0.0
        if self._socket and is_fresh and not self._socket.is_readable:
            return self._socket
        await self.aclose()
        host, timeout_s = request.url.raw_host.decode(), request.extensions["timeout"]["connect"]
        socket = await connect(Socket, host, request.url.port or self._usual_port, timeout_s)
        if self._tls:
            await socket.start_tls(self._tls, host, timeout_s)
        self._socket = socket
        return socket

    @property
    def _usual_port(self) -> int:
        return 443 if self._tls else 80


class _Exchange(httpx.AsyncByteStream):
    """One request and its reply. Iterating it gives the reply's body."""

    def __init__(self, connection: DirectConnection, socket: Socket) -> None:
        self._connection = connection
        self._socket = socket
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD_BYTES)

    async def send(self, request: httpx.Request) -> None:
        method, target, headers = request.method, request.url.raw_path, request.headers.raw
        try:
            head = h11.Request(method=method, target=target, headers=headers)
            # A server may refuse a large request before its end, and its reply says why.
            with suppress(httpx.WriteError):
                for event in (head, h11.Data(data=request.content), h11.EndOfMessage()):
                    await self._socket.write(self._http.send(event) or b"")
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from error

    async def receive_head(self) -> h11.Response:
        while not isinstance(event := self._next_event(), h11.Response):
            if event is h11.NEED_DATA:
                if not (data := await self._socket.read(_READ_BYTES)):
                    raise httpx.RemoteProtocolError(phrase("the server hung up without a reply"))
                self._http.receive_data(data)
            elif not isinstance(event, h11.InformationalResponse):
                raise httpx.RemoteProtocolError(phrase("the server switched to another protocol"))
        return event

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            event = self._next_event()
            if event is h11.NEED_DATA:
                self._http.receive_data(await self._socket.read(_READ_BYTES))
            elif type(event) is h11.Data:
                yield bytes(event.data)
            else:
                return

    async def aclose(self) -> None:
        is_done = self._http.our_state is h11.DONE and self._http.their_state is h11.DONE
        unasked_bytes, _ = self._http.trailing_data
        if is_done and not unasked_bytes:
            self._connection.keep_alive()
        else:
            await self._connection.aclose()

    def _next_event(self) -> object:
        try:
            return self._http.next_event()
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from error
