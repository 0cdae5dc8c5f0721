"""The one HTTP client: httpx, over connections that ama pools itself."""

import asyncio
import ssl
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from time import monotonic
from typing import Any, cast

import httpx

from ama.adapters.wire.connections.direct import DirectConnection
from ama.adapters.wire.routes import proxy_for
from ama.domain.config import is_header_value
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase, without_stop
from ama.domain.text import shown
from ama.domain.value import value
from ama.domain.version import VERSION

CONNECT_TIMEOUT_S = 15
STALE_WITHIN_S = 2
MAX_IDLE_CONNECTIONS = 256
_TIMEOUTS = {"timeout": {"connect": CONNECT_TIMEOUT_S, "read": None, "write": None, "pool": None}}


@value
class Response:
    status: int
    headers: Mapping[str, str]
    """Named in lower case."""
    chunks: AsyncIterable[bytes]


class Transport:
    """Follows no redirect and keeps no cookie."""

    def __init__(self, environ: Mapping[str, str], client: Any = None) -> None:
        self._environ = environ
        self._client: httpx.AsyncClient | None = client
        # httpx's pool takes quadratic time in its idle connections on every request, so the
        # idle ones wait here, by origin.
        self._idle: dict[tuple[str, bytes], list[httpx.AsyncBaseTransport]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @asynccontextmanager
    async def open(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Response]:
        """Every fault of the connection, also while the body is read, raises CallFailed."""
        request = self._request(method, url, headers, body)
        try:
            async with self._sent(request) as response:
                try:
                    packed = "content-encoding" in response.headers
                    # The bare stream saves two generators for each chunk.
                    chunks = response.aiter_bytes() if packed else response.stream
                    yield Response(response.status_code, dict(response.headers), cast(Any, chunks))
                finally:
                    await response.aclose()
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise _failure(url, error) from None

    def check_route(self, url: str) -> None:
        if not self._client:
            self._connection(self._request("GET", url, {}, None).url)

    async def aclose(self) -> None:
        self._leave_other_loop()
        idle, self._idle = self._idle, {}
        for connections in idle.values():
            for connection in connections:
                await connection.aclose()

    def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> httpx.Request:
        sent = {"user-agent": f"ama/{VERSION}"}
        sent |= {name.lower(): value.strip() for name, value in headers.items()}
        for name, text in sent.items():
            if not is_header_value(name + text):
                raise CallFailed(
                    "bad_request",
                    phrase(
                        "The header {name!r} holds a line break or a character outside ASCII. "
                        "Check the key and `headers` for a slip in pasting.",
                        name=name,
                    ),
                )
        build: Any = self._client.build_request if self._client else httpx.Request
        try:
            request: httpx.Request = build(
                method, url, headers=sent, content=body, extensions=_TIMEOUTS
            )
            target = request.url
            if target.scheme in ("http", "https") and target.host and (target.port or 0) < 1 << 16:
                if target.userinfo and "authorization" not in sent:  # as behind a reverse proxy
                    return next(
                        httpx.BasicAuth(target.username, target.password).auth_flow(request)
                    )
                return request
        except (httpx.InvalidURL, ValueError):
            pass
        raise CallFailed(
            "bad_request", phrase("{url!r} is no http(s) address. Check `baseUrl`.", url=shown(url))
        )

    @asynccontextmanager
    async def _sent(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        if self._client:
            yield await self._client.send(request, stream=True, follow_redirects=False)
            return
        self._leave_other_loop()
        origin = (request.url.scheme, request.url.netloc)
        idle = self._idle.setdefault(origin, [])
        reused = bool(idle)
        with _as_connect_error():
            connection = idle.pop() if reused else self._connection(request.url)
        kept = False
        try:
            with _as_connect_error():
                response = await _head_of_reply(connection, request, reused=reused)
            yield response
            kept = self._idle.get(origin) is idle and len(idle) < MAX_IDLE_CONNECTIONS
        finally:
            if kept:
                idle.append(connection)
            else:
                await connection.aclose()

    def _leave_other_loop(self) -> None:
        """A socket is of no use outside the event loop that opened it."""
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._idle = loop, {}

    def _connection(self, url: httpx.URL) -> httpx.AsyncBaseTransport:
        secure = url.scheme == "https"
        via = proxy_for(url.scheme, url.host, url.port, self._environ)
        tls = self._tls if secure else None
        if not via:
            return DirectConnection(tls)
        from ama.adapters.wire.connections.proxied import ProxiedConnection

        proxy_tls = self._tls if via.startswith("https") else None
        return ProxiedConnection(tls, httpx.Proxy(via, ssl_context=proxy_tls))

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._environ)


def tls_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    """Trusts the system's certificates, and those that the environment names."""
    context = _system_trust()
    for variable, option in (("SSL_CERT_FILE", "cafile"), ("SSL_CERT_DIR", "capath")):
        if path := environ.get(variable):
            try:
                context.load_verify_locations(**{option: path})
            except OSError as error:
                message = phrase(
                    "{variable}={path} cannot be loaded: {error}. Correct or unset it.",
                    variable=variable,
                    path=path,
                    error=error,
                )
                raise CallFailed("network", message, retryable=False) from None
    return context


def _system_trust() -> ssl.SSLContext:
    # On Linux, truststore would parse this same bundle again for each connection.
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _head_of_reply(
    connection: httpx.AsyncBaseTransport, request: httpx.Request, *, reused: bool
) -> httpx.Response:
    """A server may close a kept connection just as a request goes out on it: llama.cpp does so
    after each stream. That shows within a round trip. A later fault is left to the caller, since
    the request may have been billed."""
    sent_at = monotonic()
    try:
        return await connection.handle_async_request(request)
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
        if not reused or monotonic() - sent_at > STALE_WITHIN_S:
            raise
    return await connection.handle_async_request(request)


@contextmanager
def _as_connect_error() -> Iterator[None]:
    """httpcore lets some faults through as they are, such as a SOCKS proxy's garbled answer."""
    try:
        yield
    except (CallFailed, httpx.HTTPError):
        raise
    except Exception as error:
        raise httpx.ConnectError(str(error)) from error


def _failure(url: str, error: Exception) -> CallFailed:
    cause: BaseException = error
    while (deeper := cause.__cause__ or cause.__context__) and not isinstance(cause, OSError):
        cause = deeper
    reason = without_stop(str(error) or str(cause) or type(error).__name__)
    if isinstance(cause, ssl.SSLCertVerificationError):
        message = phrase(
            "The certificate of {url} is not trusted: {reason}. Add its authority to the system's "
            "store, or name it in SSL_CERT_FILE.",
            url=shown(url),
            reason=reason,
        )
        return CallFailed("network", message, retryable=False)
    if isinstance(error, httpx.ProxyError):
        return CallFailed(
            "network",
            phrase(
                "The proxy refused to reach {url}: {reason}. Check HTTPS_PROXY and NO_PROXY.",
                url=shown(url),
                reason=reason,
            ),
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return CallFailed(
            "network",
            phrase(
                "Cannot connect to {url}: {reason}. Check the address, that the server is "
                "running, and any proxy variables.",
                url=shown(url),
                reason=reason,
            ),
        )
    message = phrase(
        "The connection to {url} broke: {reason}. Try again.", url=shown(url), reason=reason
    )
    return CallFailed("network", message, may_be_billed=True)
