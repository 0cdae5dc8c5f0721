"""The streamable HTTP transport, with ama's proxy and certificate settings, and OAuth."""

import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import httpx2
from mcp.client import oauth
from mcp.client.streamable_http import streamable_http_client

from ama.adapters.auth.store import FileAuthStore
from ama.adapters.mcp.escapes import without_half_characters
from ama.adapters.oauth.browser import open_browser
from ama.adapters.wire.payload import MAX_PAYLOAD_BYTES
from ama.adapters.wire.routes import proxy_for
from ama.adapters.wire.transport import tls_context
from ama.application.ports.mcp import ServerFailed
from ama.domain.config import is_header_value
from ama.domain.errors import ConfigError, UsageError
from ama.domain.mcp.server import HttpEndpoint
from ama.domain.phrase import phrase
from ama.domain.text import is_url, shown
from ama.domain.units import MB

_CONNECT_TIMEOUT_S = 30


class HttpTransport:
    def __init__(self, at: HttpEndpoint, environ: Mapping[str, str], store: FileAuthStore) -> None:
        if not is_url(at.url):
            raise ConfigError(
                phrase("{url!r} is no http(s) address. Check its `url`.", url=shown(at.url))
            )
        for name, text in at.headers.items():
            if not is_header_value(name + text):
                raise ConfigError(
                    phrase(
                        "The header {name!r} may hold only printable ASCII. Correct it.", name=name
                    )
                )
        self._at = at
        self._environ = environ
        self._tokens = _TokenStore(store)
        self._has_own_key = any(name.lower() == "authorization" for name in at.headers)
        self.refusal: int | None = None
        """The status of the latest request, if it was an error."""

    def explained(self, error: BaseException) -> str:
        """Why the connection ended."""
        if isinstance(error, ServerFailed):
            return error.message
        if self.refusal:
            cause = phrase("HTTP status {status}", status=self.refusal)
        else:
            cause = str(error).replace(self._at.url, shown(self._at.url)) or type(error).__name__
        return phrase(
            "The request to {url} failed: {cause}. Check `url` and `headers`.",
            url=shown(self._at.url),
            cause=cause,
        )

    @asynccontextmanager
    async def streams(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        async with self._client() as http:
            http.headers.update(self._at.headers)
            http.event_hooks["response"].append(self._note_status)
            if not self._has_own_key:
                http.auth = await self._auth(self._ask_for_login)
            async with streamable_http_client(
                self._at.url, http_client=http, max_sse_event_size=MAX_PAYLOAD_BYTES
            ) as streams:
                yield streams

    async def login(self, show_url: Callable[[str], None]) -> None:
        if self._has_own_key:
            raise UsageError(
                phrase("This server has an Authorization header. Remove it to sign in.")
            )

        async def open_url(url: str) -> None:
            show_url(url)
            open_browser(url, self._environ)

        try:
            handler = partial(oauth.authorize_in_browser, open_url=open_url)
            await handler(await self._auth(handler), self._tokens.challenge(self._at.url))
        except oauth.PreRegistrationRequiredError as error:
            raise ConfigError(
                phrase(
                    "{issuer} does not register clients by itself. Register ama there, with "
                    "http://localhost:PORT/callback, and set `oauth.clientId` and "
                    "`oauth.callbackPort`.",
                    issuer=error.issuer,
                )
            ) from error
        except oauth.OAuthError as error:
            raise ServerFailed(
                phrase("The login failed: {error}.", error=error), code="login_failed"
            ) from error

    async def _ask_for_login(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        """A run opens no browser. It notes the scopes that the next login must ask for."""
        if challenge and challenge.scopes:
            await self._tokens.keep_challenge(challenge)
        raise oauth.AuthorizationRequiredError

    async def _auth(self, handler: oauth.AuthorizationHandler) -> oauth.UserAuth:
        def auth_with(settings: oauth.ServerSettings) -> oauth.UserAuth:
            app = oauth.OAuthApp(
                "ama",
                store=self._tokens,
                authorization_handler=handler,
                server_settings={self._at.url: settings},
                http_client_factory=self._client,
            )
            return app.auth(self._at.url, user_id="local")

        plain = auth_with(oauth.ServerSettings())
        if not self._at.client_id:
            return plain
        client = oauth.RegisteredClient(
            issuer=(await plain.discover()).authorization_server.issuer,
            client_id=self._at.client_id,
            client_secret=self._at.client_secret,
        )
        redirect_uri = f"http://localhost:{self._at.callback_port}/callback"
        return auth_with(
            oauth.ServerSettings(
                client=client, redirect_uri=redirect_uri, allow_fixed_redirect_uri=True
            )
        )

    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            transport=_Routes(self._environ),
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            headers={"accept-encoding": "identity"},  # So that the size limit is on the real size.
            trust_env=False,
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.refusal = response.status_code if response.is_error else None


class _Routes(httpx2.AsyncBaseTransport):
    """Sends each request by the proxy for its host."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._routes: dict[tuple[str | None, bool], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, secure = request.url, request.url.scheme == "https"
        proxy = proxy_for(url.scheme, url.host, url.port, self._environ)
        if (proxy, secure) not in self._routes:
            verify = tls_context(self._environ) if secure else True
            route = httpx2.AsyncHTTPTransport(verify=verify, proxy=proxy, trust_env=False)
            self._routes[proxy, secure] = route
        response = await self._routes[proxy, secure].handle_async_request(request)
        is_events = "event-stream" in response.headers.get("content-type", "")
        response.stream = _Body(response.stream, is_events=is_events)
        return response

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()


class _Body(httpx2.AsyncByteStream):
    """A reply, or each line of an event stream, limited in size and mended."""

    def __init__(self, body: Any, *, is_events: bool) -> None:
        self._body = body
        self._is_events = is_events

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in self._body:
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1 if self._is_events else 0
            if end:
                yield without_half_characters(bytes(held) + chunk[:end])
                held.clear()
            held += chunk[end:]
            if len(held) > MAX_PAYLOAD_BYTES:
                raise httpx2.ReadError(
                    phrase("the reply is over {limit} MB", limit=MAX_PAYLOAD_BYTES // MB)
                )
        yield without_half_characters(bytes(held))

    async def aclose(self) -> None:
        await self._body.aclose()


class _TokenStore(oauth.InMemoryOAuthStore):
    """Keeps tokens in auth.json, by the server's address. A login in progress stays in memory."""

    def __init__(self, file: FileAuthStore) -> None:
        super().__init__()
        self._file = file

    async def get(self, key: oauth.StoreKey) -> str | None:
        if key.kind != "tokens" or not key.context:
            return await super().get(key)
        login = self._entry(key.context.server_url).get("oauth")
        return json.dumps(login, ensure_ascii=False, separators=(",", ":")) if login else None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens" or not key.context:
            return await super().compare_and_set(key, expected, value, ttl)
        async with self._file.locked():
            if await self.get(key) != expected:
                return False
            self._save(key.context.server_url, oauth=json.loads(value) if value else None)
            return True

    def challenge(self, url: str) -> oauth.Challenge | None:
        params = self._entry(url).get("challenge")
        return oauth.Challenge(server_url=url, params=params) if params else None

    async def keep_challenge(self, challenge: oauth.Challenge) -> None:
        async with self._file.locked():
            self._save(challenge.server_url, challenge=challenge.params)

    def _entry(self, url: str) -> Mapping[str, Any]:
        return self._file.mcp_login(url) or {}

    def _save(self, url: str, **parts: object) -> None:
        entry = {name: part for name, part in {**self._entry(url), **parts}.items() if part}
        self._file.save_mcp_login(url, entry or None)
