"""The issuer: where each flavor finds it, its endpoints over HTTP, and the tokens they give."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from ama.adapters.catalog.providers import url_in
from ama.adapters.catalog.rows import Row
from ama.adapters.wire.failures import page_summary, quoted
from ama.adapters.wire.http import Http, HttpReply
from ama.adapters.wire.payload import Json, as_amount, as_object, as_text, load
from ama.application.ports.system import Clock
from ama.domain.errors import AmaError
from ama.domain.login.attempt import DeviceCode, Grant, IssuedTokens
from ama.domain.login.errors import SIGN_IN_AGAIN, LoginExpired, LoginFailed
from ama.domain.login.flavor import Flavor, Flavors
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import joined, phrase, without_stop
from ama.domain.secrets import Secrets
from ama.domain.settings import ChatGptSettings
from ama.domain.text import shown
from ama.domain.units import MB
from ama.domain.value import value

MAX_REPLY_BYTES = MB
USUAL_POLL_S = 5
_DISCOVERY_PATH = "/.well-known/openid-configuration"
_DEVICE_PATH = "/api/accounts/deviceauth"
_SPENT_FOR_GOOD = {
    "invalid_grant",
    "invalid_refresh_token",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
    "token_expired",
}
_CHECK_CLIENT = phrase(
    "Check auth.chatgpt.clientId, or run `ama auth login chatgpt --new-account`."
)
TOKEN_FIELDS = ("access_token", "refresh_token", "id_token")
USUAL_LIFETIME_S = 3600
_AUTH_CLAIM = "https://api.openai.com/auth"
_PROFILE_CLAIM = "https://api.openai.com/profile"


def load_flavors(settings: ChatGptSettings, provider: Row, environ: Mapping[str, str]) -> Flavors:
    """The flavors by name. `provider` is the built-in row, so no config can redirect a token."""
    rows = json.loads(Path(__file__).with_name("flavors.json").read_bytes())
    moved = url_in(environ, provider["channelUrlEnv"])
    flavors = {}
    for name, row in rows.items():
        chosen = {
            "issuer": (settings.issuer or row["issuer"]).rstrip("/"),
            "client_id": settings.client_id or row["client_id"],
            "ports": tuple(settings.redirect_ports or row["ports"]),
            "originator": row.get("originator") and (settings.originator or row["originator"]),
            "backend_url": (moved or provider["channels"][name]["baseUrl"]).rstrip("/"),
        }
        flavors[name] = Flavor(name, **row | chosen)
    return flavors


@value
class HttpIssuer:
    """The `Issuer` port over HTTP."""

    http: Http
    clock: Clock
    secrets: Secrets

    async def exchange(self, flavor: Flavor, grant: Grant) -> IssuedTokens:
        fields = _grant_fields(flavor, "authorization_code") | {
            "code": grant.code,
            "code_verifier": grant.verifier,
            "redirect_uri": grant.redirect_uri,
        }
        reply = await self._post(flavor.issuer + flavor.token_path, fields, as_json=False)
        return self._tokens(flavor, self._accepted(reply, phrase("the code")))

    async def verify(self, flavor: Flavor, id_token: str, nonce: str) -> None:
        from ama.adapters.oauth.id_token import verify_id_token

        # Fetched for each login, so a key that was rotated in a moment ago is there.
        key_set = await self._get(
            await self._discover(flavor, "jwks_uri"), phrase("its signing keys")
        )
        verify_id_token(id_token, key_set, flavor, nonce)

    async def refresh(self, flavor: Flavor, refresh_token: str) -> IssuedTokens:
        fields = _grant_fields(flavor, "refresh_token") | {"refresh_token": refresh_token}
        url = flavor.issuer + flavor.token_path
        reply = await self._post(url, fields, as_json=flavor.takes_json)
        body = self._read(reply)
        if reply.status == 200 and any(as_text(body.get(name)) for name in TOKEN_FIELDS):
            return self._tokens(flavor, body)
        error, said = _error_code(body), self._describe(reply, phrase("the refresh"))
        if error == "invalid_client":
            raise CallFailed("auth", joined((said, _CHECK_CLIENT)), code=error)
        if reply.status == 401 or (reply.status < 500 and error in _SPENT_FOR_GOOD):
            raise LoginExpired(said)
        raise CallFailed("server", phrase("{said} The login is kept; try again.", said=said))

    async def revoke(self, flavor: Flavor, refresh_token: str) -> None:
        if flavor.revoke_path:
            url = flavor.issuer + flavor.revoke_path
        else:
            url = await self._discover(flavor, "revocation_endpoint")
        fields = {
            "token": refresh_token,
            "token_type_hint": "refresh_token",
            "client_id": flavor.client_id,
        }
        reply = await self._post(url, fields, as_json=flavor.takes_json)
        if not 200 <= reply.status < 300:
            raise LoginFailed(self._describe(reply, phrase("the revocation")))

    async def device_code(self, flavor: Flavor) -> DeviceCode:
        url = f"{flavor.issuer}{_DEVICE_PATH}/usercode"
        reply = await self._post(url, {"client_id": flavor.client_id}, as_json=True)
        if reply.status == 404:
            raise LoginFailed(
                phrase(
                    "Device codes are off for this account. Turn them on in ChatGPT under "
                    "Settings, Security; or use --paste."
                )
            )
        body = self._accepted(reply, phrase("the request for a device code"))
        device_id = _required(body, "device_auth_id")
        self.secrets.add(device_id)
        user_code = as_text(body.get("usercode")) or _required(body, "user_code")
        interval_s = as_amount(body.get("interval")) or USUAL_POLL_S
        return DeviceCode(device_id, user_code, f"{flavor.issuer}/codex/device", interval_s)

    async def device_grant(self, flavor: Flavor, device: DeviceCode) -> Grant | None:
        fields = {"device_auth_id": device.id, "user_code": device.user_code}
        reply = await self._post(f"{flavor.issuer}{_DEVICE_PATH}/token", fields, as_json=True)
        if reply.status in (403, 404):
            return None
        body = self._accepted(reply, phrase("the device code"))
        code, verifier = _required(body, "authorization_code"), _required(body, "code_verifier")
        return Grant(code, verifier, f"{flavor.issuer}/deviceauth/callback", flavor.client_id)

    async def _discover(self, flavor: Flavor, endpoint: str) -> str:
        document = await self._get(
            flavor.issuer + _DISCOVERY_PATH, phrase("its discovery document")
        )
        return _required(document, endpoint)

    async def _get(self, url: str, what: str) -> Json:
        reply = await self.http.request("GET", url, max_bytes=MAX_REPLY_BYTES)
        return self._accepted(
            reply, phrase("the request for {what} at {url}", what=what, url=shown(url))
        )

    async def _post(self, url: str, fields: dict[str, str], *, as_json: bool) -> HttpReply:
        json, form = (fields, None) if as_json else (None, fields)
        return await self.http.request("POST", url, json=json, form=form, max_bytes=MAX_REPLY_BYTES)

    def _tokens(self, flavor: Flavor, body: Json) -> IssuedTokens:
        return tokens_in(body, self.clock.now(), subject_is_account=flavor.verifies_id_token)

    def _accepted(self, reply: HttpReply, what: str) -> Json:
        body = self._read(reply)
        if reply.status == 200 and body:
            return body
        raise self._failure(reply, what)

    def _read(self, reply: HttpReply) -> Json:
        """The body as an object. Any token in it is masked from here on."""
        try:
            body = as_object(reply.json())
        except ValueError:
            return {}
        for name in TOKEN_FIELDS:
            self.secrets.add(as_text(body.get(name)))
        return body

    def _failure(self, reply: HttpReply, what: str) -> AmaError:
        said = self._describe(reply, what)
        if reply.status == 429 or reply.status >= 500:
            return CallFailed("server", phrase("{said} Try again.", said=said))
        wrong_client = _error_code(self._read(reply)) == "invalid_client"
        return LoginFailed(joined((said, _CHECK_CLIENT if wrong_client else SIGN_IN_AGAIN)))

    def _describe(self, reply: HttpReply, what: str) -> str:
        body = self._read(reply)
        detail = body.get("error_description") or as_object(body.get("error")).get("message")
        parts = (_error_code(body), as_text(detail or body.get("detail")))
        words = ": ".join(filter(None, parts))
        if not words:
            # Anything else may hold a token in a place where the mask has not seen it.
            words = (
                page_summary(reply.body)
                if reply.body.startswith(b"<")
                else phrase("no usable reply")
            )
        words = without_stop(quoted(words, self.secrets.mask))
        return phrase(
            "The issuer answered {what} with {status} ({words}).",
            what=what,
            status=reply.status,
            words=words,
        )


def _grant_fields(flavor: Flavor, grant_type: str) -> dict[str, str]:
    fields = {"grant_type": grant_type, "client_id": flavor.client_id}
    return fields | {"resource": flavor.resource} if flavor.resource else fields


def _error_code(body: Json) -> str:
    error = body.get("error")
    return as_text(as_object(error).get("code", error))


def _required(body: Json, name: str) -> str:
    if value := as_text(body.get(name)):
        return value
    raise LoginFailed(
        phrase("The issuer's answer has no {name}. Check auth.chatgpt.issuer.", name=name)
    )


def tokens_in(reply: Json, now: float, *, subject_is_account: bool) -> IssuedTokens:
    """The tokens in the token endpoint's answer. No signature is checked here."""
    access_token, refresh_token, id_token = (as_text(reply.get(name)) for name in TOKEN_FIELDS)
    claims = _claims(id_token)
    auth, profile = as_object(claims.get(_AUTH_CLAIM)), as_object(claims.get(_PROFILE_CLAIM))
    account = claims.get("sub") if subject_is_account else auth.get("chatgpt_account_id")
    return IssuedTokens(
        access_token or None,
        refresh_token or None,
        id_token or None,
        expires_at=round(_expiry(reply, access_token, now) * 1000) if access_token else None,
        scope=as_text(reply.get("scope")) or None,
        account_id=as_text(account) or None,
        plan_type=as_text(auth.get("chatgpt_plan_type")) or None,
        email=as_text(claims.get("email")) or as_text(profile.get("email")) or None,
    )


def _expiry(reply: Json, access_token: str, now: float) -> float:
    if (lifetime_s := as_amount(reply.get("expires_in"))) is not None:
        return now + lifetime_s
    return as_amount(_claims(access_token).get("exp")) or now + USUAL_LIFETIME_S


def _claims(token: str) -> Json:
    """The claims of a JWT, if the token is one. By hand, so that a refresh need not load PyJWT."""
    try:
        return as_object(load(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    except (IndexError, ValueError):
        return {}
