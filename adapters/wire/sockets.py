"""An httpx transport of one connection, on asyncio's own sockets.

A live model sends one event a packet. httpcore's own backend goes through anyio, which sets up
a cancel scope and re-registers the socket for every read; that costs more than all of ama's work
on the event.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from typing import Any

import httpcore
import httpx

from ama.adapters.clock import time_limit

_KEEP_ALIVE_S = 90
_READ_BYTES = 32 * 1024
_SLICE_BYTES = 1024 * 1024
_PAUSE_ABOVE_BYTES = 256 * 1024
_NEXT_ADDRESS_AFTER_S = 0.25


class Connection(httpx.AsyncBaseTransport):
    """As httpx's own transport, which takes no network backend. It raises httpcore's errors."""

    def __init__(self, tls: ssl.SSLContext, proxy: httpx.Proxy | None) -> None:
        via = None
        if proxy:
            via = httpcore.Proxy(_url(proxy.url), proxy.raw_auth, ssl_context=proxy.ssl_context)
        self._pool = httpcore.AsyncConnectionPool(
            tls, via, max_connections=1, keepalive_expiry=_KEEP_ALIVE_S, network_backend=_Sockets()
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        reply = await self._pool.handle_async_request(
            httpcore.Request(
                request.method,
                _url(request.url),
                headers=request.headers.raw,
                content=request.stream,
                extensions=request.extensions,
            )
        )
        return httpx.Response(reply.status, headers=reply.headers, stream=_Body(reply))

    async def aclose(self) -> None:
        await self._pool.aclose()


def _url(url: httpx.URL) -> httpcore.URL:
    return httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply: httpcore.Response) -> None:
        self._reply = reply

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._reply.aiter_stream()

    async def aclose(self) -> None:
        await self._reply.aclose()


class _Sockets(httpcore.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *args: Any, **options: Any
    ) -> httpcore.AsyncNetworkStream:
        connecting = asyncio.get_running_loop().create_connection(
            _Socket, host, port, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S
        )
        try:
            async with time_limit(timeout):
                _, socket = await connecting
        except OSError as error:
            raise httpcore.ConnectError(str(error) or "timed out") from error
        return socket


class _Socket(asyncio.BufferedProtocol, httpcore.AsyncNetworkStream):
    """Reads and writes have no time limit here: the caller's covers the whole exchange.
    HTTP/1.1 never does both at once, so one waiter serves them."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._transport: Any = None
        self._landing = memoryview(bytearray(_READ_BYTES))
        self._unread = bytearray()
        self._ended = False
        self._fault: Exception | None = None
        self._congested = False
        self._waiter: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._landing

    def buffer_updated(self, nbytes: int) -> None:
        self._unread += self._landing[:nbytes]
        if len(self._unread) > _PAUSE_ABOVE_BYTES:
            self._transport.pause_reading()
        self._wake()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._wake()

    def eof_received(self) -> None:
        self._ended = True
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._fault = exc
        self.eof_received()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        while not (self._unread or self._ended):
            self._transport.resume_reading()
            await self._news()
        if self._fault and not self._unread:
            raise httpcore.ReadError(str(self._fault)) from self._fault
        data = bytes(self._unread[:max_bytes])
        del self._unread[:max_bytes]
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        # In slices, or the transport would keep a copy of all that is not sent yet.
        for start in range(0, len(buffer), _SLICE_BYTES):
            while self._congested and not self._ended:
                await self._news()
            if self._ended:
                raise httpcore.WriteError("the server closed the connection")
            self._transport.write(buffer[start : start + _SLICE_BYTES])

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.AsyncNetworkStream:
        try:
            self._transport = await self._loop.start_tls(
                self._transport,
                self,
                ssl_context,
                server_hostname=server_hostname,
                ssl_handshake_timeout=timeout,
            )
        except OSError as error:
            raise httpcore.ConnectError(str(error)) from error
        return self

    async def aclose(self) -> None:
        self._transport.abort()

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable":  # Asked of an idle connection, where it means "spoiled".
            return self._ended or bool(self._unread)
        return self._transport.get_extra_info(info)

    def _news(self) -> asyncio.Future[None]:
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
