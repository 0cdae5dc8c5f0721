"""A TCP or TLS socket on asyncio itself. It raises httpx's errors.

A live model sends one event a packet. httpx's own sockets go through anyio, which sets up a
cancel scope and re-registers the socket for every read; that costs more than all of ama's work
on the event.
"""

import asyncio
import re
import ssl
from contextlib import suppress
from typing import Any, Self, TypeVar

import httpx

from ama.adapters.clock import time_limit
from ama.domain.phrase import phrase

KEEP_ALIVE_S = 90
_READ_BYTES = 32 * 1024
_TLS_RECORD_BYTES = 17 * 1024
_SLICE_BYTES = 1024 * 1024
_PAUSE_ABOVE_BYTES = 256 * 1024
_NEXT_ADDRESS_AFTER_S = 0.25
_REFUSAL = re.compile(rb"HTTP/1\.[01] [345]")

S = TypeVar("S", bound="Socket")


async def connect(kind: type[S], host: str, port: int, timeout_s: float | None) -> S:
    connecting = asyncio.get_running_loop().create_connection(
        kind, host, port, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S
    )
    try:
        async with time_limit(timeout_s):
            _, socket = await connecting
    except OSError as error:
        raise httpx.ConnectError(str(error) or phrase("timed out")) from error
    return socket


class Socket(asyncio.BufferedProtocol):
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
        # At the end of a TLS stream, asyncio fills the buffer once and drops the rest. The hint is
        # what waits to be decrypted, less a record that may have been begun.
        if sizehint + _TLS_RECORD_BYTES >= len(self._landing):
            self._landing = memoryview(bytearray(sizehint + _READ_BYTES))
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
        if exc and not self._transport.get_extra_info("sslcontext"):
            _read_last_words(self._transport, self)
        self.eof_received()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        while not (self._unread or self._ended):
            self._transport.resume_reading()
            await self._news()
        if self._fault and not self._unread:
            raise httpx.ReadError(str(self._fault)) from self._fault
        data = bytes(self._unread[:max_bytes])
        del self._unread[:max_bytes]
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        # In slices, or the transport would keep a copy of all that is not sent yet.
        for start in range(0, len(buffer), _SLICE_BYTES):
            if start:
                await asyncio.sleep(0)  # Lets a refusal or a reset be noticed.
            while self._congested and self._is_listening:
                await self._news()
            if not self._is_listening:
                raise httpx.WriteError(phrase("the server closed the connection"))
            self._transport.write(buffer[start : start + _SLICE_BYTES])

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        below = self._transport
        try:
            self._transport = await self._loop.start_tls(
                self._transport,
                self,
                ssl_context,
                server_hostname=server_hostname,
                ssl_handshake_timeout=timeout,
            )
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error
        tls = below.get_protocol()
        if isinstance(tls, asyncio.BufferedProtocol) and not below.get_extra_info("sslcontext"):
            below.set_protocol(_BelowTls(below, tls))
        return self

    async def aclose(self) -> None:
        self._transport.abort()

    @property
    def is_readable(self) -> bool:
        """If so while no request is under way, the socket is spoiled."""
        return self._ended or bool(self._unread)

    @property
    def _is_listening(self) -> bool:
        """A server that has refused a request early may never read the rest of it."""
        return not (self._ended or _REFUSAL.match(self._unread))

    def _news(self) -> asyncio.Future[None]:
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class _BelowTls(asyncio.BufferedProtocol):
    """Passes everything on to asyncio's TLS layer, and a lost connection's last bytes too."""

    def __init__(self, transport: asyncio.BaseTransport, tls: asyncio.BufferedProtocol) -> None:
        self._transport = transport
        self._tls = tls
        for name in (
            "get_buffer",
            "buffer_updated",
            "eof_received",
            "pause_writing",
            "resume_writing",
        ):
            setattr(self, name, getattr(tls, name))

    def connection_lost(self, exc: Exception | None) -> None:
        if exc:
            _read_last_words(self._transport, self._tls)
        self._tls.connection_lost(exc)


def _read_last_words(transport: asyncio.BaseTransport, reader: asyncio.BufferedProtocol) -> None:
    """After a failed write asyncio reads no more, though the server may have said why."""
    if raw := transport.get_extra_info("socket"):
        with suppress(OSError), raw.dup() as socket:
            if size := socket.recv_into(reader.get_buffer(_READ_BYTES)):
                reader.buffer_updated(size)
