"""The steps of signing in: the address to open, the callback and what the issuer returns."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Self
from urllib.parse import parse_qsl, quote, urlencode

from ama.domain.login.errors import SIGN_IN_AGAIN, LoginFailed
from ama.domain.login.flavor import Flavor
from ama.domain.phrase import phrase
from ama.domain.text import one_line, printable
from ama.domain.value import value

CALLBACK_HOST = "127.0.0.1"
CALLBACK_PATH = "/auth/callback"
AGENT_NAME = "ama"
_AROUND_A_PASTE = "\"'`<>“”‘’\ufeff\ufffd"
_MAX_QUOTED_CHARS = 200

Callback = Mapping[str, str]
"""The query of the address to which the issuer sends the browser."""


@value
class Grant:
    """An authorization code, which can be exchanged for tokens once."""

    code: str = field(repr=False)
    verifier: str = field(repr=False)
    redirect_uri: str
    client_id: str


@value
class DeviceCode:
    """A code that the user enters on another device to sign in."""

    id: str = field(repr=False)
    user_code: str
    page_url: str
    interval_s: float


@value
class IssuedTokens:
    """The tokens and account details that an issuer returns. A refresh may leave out any part."""

    access_token: str | None = field(default=None, repr=False)
    refresh_token: str | None = field(default=None, repr=False)
    id_token: str | None = field(default=None, repr=False)
    expires_at: int | None = None
    scope: str | None = None
    account_id: str | None = None
    plan_type: str | None = None
    email: str | None = None


@value
class Attempt:
    """One sign-in through a browser, with the random values that tie its answer to it."""

    flavor: Flavor
    redirect_uri: str
    host_id: str | None
    state: str
    nonce: str
    verifier: str = field(repr=False)

    @classmethod
    def fresh(
        cls, flavor: Flavor, port: int, host_id: str | None, random_bytes: Callable[[int], bytes]
    ) -> Self:
        state, nonce, verifier = (_url_safe(random_bytes(32)) for _ in range(3))
        redirect_uri = f"http://{CALLBACK_HOST}:{port}{CALLBACK_PATH}"
        return cls(flavor, redirect_uri, host_id, state, nonce, verifier)

    @property
    def url(self) -> str:
        flavor = self.flavor
        is_known_client = flavor.registration_id and not flavor.registers
        params = {
            "response_type": "code",
            "client_id": flavor.client_id,
            "redirect_uri": self.redirect_uri,
            "scope": flavor.scope,
            "state": self.state,
            "code_challenge": _url_safe(hashlib.sha256(self.verifier.encode()).digest()),
            "code_challenge_method": "S256",
            "nonce": self.nonce if flavor.verifies_id_token else None,
            "resource": flavor.resource,
            "ext_agent_host_id": self.host_id,
            "agent_name_hint": AGENT_NAME if flavor.registers else None,
            # Without it the issuer repeats an earlier refusal instead of asking.
            "prompt": "consent" if is_known_client else None,
            "originator": flavor.originator,
            **flavor.authorize_params,
        }
        query = urlencode({name: value for name, value in params.items() if value}, quote_via=quote)
        return f"{flavor.issuer}{flavor.authorize_path}?{query}"

    def is_answered_by(self, callback: Callback) -> bool:
        return callback.get("state") == self.state

    def grant(self, callback: Callback) -> Grant:
        """The grant in a callback, or LoginFailed. It is ignored unless its state matches."""
        if not self.is_answered_by(callback):
            raise LoginFailed(
                phrase(
                    "That address belongs to another login: its state differs. {advice}",
                    advice=SIGN_IN_AGAIN,
                ),
                code="login_state_mismatch",
            )
        if error := callback.get("error"):
            raise _refusal(error, callback.get("error_description"))
        if not callback.get("code"):
            raise LoginFailed(
                phrase("The callback address holds no code. {advice}", advice=SIGN_IN_AGAIN)
            )
        return Grant(callback["code"], self.verifier, self.redirect_uri, self._client_id(callback))

    def _client_id(self, callback: Callback) -> str:
        own, named = self.flavor.client_id, callback.get("client_id")
        if self.flavor.registers:
            if not named or named == own:
                raise LoginFailed(
                    phrase(
                        "The callback address lacks the client_id issued to ama. {advice}",
                        advice=SIGN_IN_AGAIN,
                    )
                )
            return named
        if named and named != own:
            raise LoginFailed(
                phrase(
                    "The callback names another client_id than the one that asked. To change "
                    "accounts, run `ama auth login chatgpt --new-account`."
                )
            )
        return own


def callback_in(address: str) -> Callback:
    return dict(parse_qsl(address.partition("#")[0].partition("?")[2]))


def pasted_callback(pasted: str) -> Callback:
    """The callback in a pasted address, less spaces and quotes. Errors never repeat the paste."""
    callback = callback_in("".join(printable(pasted).split()).strip(_AROUND_A_PASTE))
    if "state" not in callback or "code_challenge" in callback:
        raise LoginFailed(
            phrase(
                "That is not the callback address. After signing in, copy the whole address that "
                "the browser ends on, which starts with http://{callback_host}, even though the "
                "page does not load. Run `ama auth login chatgpt --paste` again.",
                callback_host=CALLBACK_HOST,
            )
        )
    return callback


def _refusal(error: str, description: str | None) -> LoginFailed:
    if error == "access_denied":
        return LoginFailed(
            phrase(
                "Access was declined, so nothing was stored. To allow it, run `ama auth login "
                "chatgpt` again."
            ),
            code="login_declined",
        )
    said = one_line(f"{error}: {description or ''}")[:_MAX_QUOTED_CHARS].rstrip(":.")
    return LoginFailed(
        phrase("The issuer refused the login ({said}). {advice}", said=said, advice=SIGN_IN_AGAIN)
    )


def _url_safe(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
