"""A login, and its entry in auth.json."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, Self
from urllib.parse import urlsplit

from ama.domain.login.flavor import Flavor, FlavorName, Flavors
from ama.domain.models.credential import Credential
from ama.domain.value import value

REFRESH_MARGIN_MS = 5 * 60_000

_TEXT_KEYS = {
    "id_token": "idToken",
    "client_id": "clientId",
    "issuer": "issuer",
    "account_id": "accountId",
    "plan_type": "planType",
    "email": "email",
}
_TIME_KEYS = {"last_refresh": "lastRefresh", "acknowledged_at": "acknowledgedAt"}


@value
class Tokens:
    """What an issuer answered. A refresh may leave out any part."""

    access_token: str | None = field(default=None, repr=False)
    refresh_token: str | None = field(default=None, repr=False)
    id_token: str | None = field(default=None, repr=False)
    expires_at: int | None = None
    scope: str | None = None
    account_id: str | None = None
    plan_type: str | None = None
    email: str | None = None


@value
class Login:
    """Times are epoch milliseconds."""

    flavor: FlavorName
    access_token: str = field(default="", repr=False)
    refresh_token: str = field(default="", repr=False)
    expires_at: int = 0
    id_token: str | None = field(default=None, repr=False)
    client_id: str | None = None
    issuer: str | None = None
    account_id: str | None = None
    plan_type: str | None = None
    email: str | None = None
    last_refresh: int | None = None
    acknowledged_at: int | None = None
    needs_login: bool = False

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> Self | None:
        """None if the entry is no login."""
        if entry.get("type") != "oauth":
            return None
        optional = {
            name: entry[key]
            for keys, kind in ((_TEXT_KEYS, str), (_TIME_KEYS, int))
            for name, key in keys.items()
            if isinstance(entry.get(key), kind)
        }
        tokens = (entry["accessToken"].strip(), entry["refreshToken"].strip())
        needs_login = entry.get("needsLogin", False)
        return cls(
            entry["flavor"], *tokens, int(entry["expiresAt"]), needs_login=needs_login, **optional
        )

    def to_entry(self) -> dict[str, Any]:
        entry = {
            "type": "oauth",
            "flavor": self.flavor,
            "accessToken": self.access_token,
            "refreshToken": self.refresh_token,
            "expiresAt": self.expires_at,
            **{key: getattr(self, name) for name, key in (_TEXT_KEYS | _TIME_KEYS).items()},
            "needsLogin": self.needs_login or None,
        }
        return {key: value for key, value in entry.items() if value is not None}

    def with_tokens(self, tokens: Tokens, now_ms: int) -> Self:
        news = {name: value for name, value in vars(tokens).items() if value and name != "scope"}
        return replace(self, **news, last_refresh=now_ms)

    def has_expired(self, now_ms: int) -> bool:
        return self.expires_at <= now_ms

    def needs_refresh(self, now_ms: int) -> bool:
        return self.expires_at - now_ms < REFRESH_MARGIN_MS

    def made_by(self, flavors: Flavors) -> Flavor:
        """A refresh token goes back to the issuer that gave it, whatever is configured now."""
        flavor = flavors[self.flavor].as_client(self.client_id)
        return replace(flavor, issuer=self.issuer or flavor.issuer)

    def credential(self, flavor: Flavor) -> Credential:
        headers = {"originator": flavor.originator} if flavor.originator else {}
        if flavor.originator and self.account_id:
            headers["ChatGPT-Account-ID"] = self.account_id
        return Credential(self.access_token, "oauth", headers)

    @property
    def masked_email(self) -> str | None:
        if not self.email:
            return None
        _, at, domain = self.email.rpartition("@")
        return f"{self.email[0]}***{at}{domain if at else ''}"


def same_origin(one: str, other: str) -> bool:
    return urlsplit(one.lower())[:2] == urlsplit(other.lower())[:2]
