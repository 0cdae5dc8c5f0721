"""One connection through a proxy, as an httpx transport. httpcore speaks to the proxy."""

import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import httpcore
import httpx

from ama.adapters.wire.connections.sockets import KEEP_ALIVE_S, Socket, connect


class ProxiedConnection(httpx.AsyncBaseTransport):
    """As httpx's own transport, which takes no network backend."""

    def __init__(self, tls: ssl.SSLContext | None, proxy: httpx.Proxy) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            # Plain HTTP never uses the context, so it gets one that loads no certificates.
            tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            httpcore.Proxy(_url(proxy.url), proxy.raw_auth, ssl_context=proxy.ssl_context),
            max_connections=1,
            keepalive_expiry=KEEP_ALIVE_S,
            network_backend=_Backend(),
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        sent = httpcore.Request(
            request.method,
            _url(request.url),
            headers=request.headers.raw,
            content=request.stream,
            extensions=request.extensions,
        )
        with _as_httpx_errors():
            reply = await self._pool.handle_async_request(sent)
        return httpx.Response(reply.status, headers=reply.headers, stream=_Body(reply))

    async def aclose(self) -> None:
        await self._pool.aclose()


def _url(url: httpx.URL) -> httpcore.URL:
    return httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except httpcore.ProxyError as error:
        raise httpx.ProxyError(str(error)) from error
    except httpcore.WriteError as error:
        raise httpx.WriteError(str(error)) from error
    except httpcore.ProtocolError as error:
        raise httpx.RemoteProtocolError(str(error)) from error


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply: httpcore.Response) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._reply.aiter_stream():
                yield chunk

    async def aclose(self) -> None:
        await self._reply.aclose()


class _Backend(httpcore.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *args: Any, **options: Any
    ) -> httpcore.AsyncNetworkStream:
        return await connect(_Stream, host, port, timeout)


class _Stream(Socket, httpcore.AsyncNetworkStream):
    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            await super().write(buffer)
        except httpx.WriteError as error:
            # On its own kind of error, httpcore goes on to read the server's refusal.
            raise httpcore.WriteError(str(error)) from error

    def get_extra_info(self, info: str) -> Any:
        return self.is_readable if info == "is_readable" else self._transport.get_extra_info(info)
