"""A stored login, and the errors of signing in."""

from dataclasses import field, replace
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from ama.domain.errors import AmaError
from ama.domain.models.credential import Credential
from ama.domain.models.failure import CallFailed
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.domain.login.attempt import IssuedTokens
    from ama.domain.login.flavor import Flavor, FlavorName, Flavors

REFRESH_MARGIN_MS = 5 * 60_000
SIGN_IN_AGAIN = "Run `ama auth login chatgpt` again (add --paste where there is no browser)."


class LoginFailed(AmaError):
    """Signing in or out did not work."""

    code = "login_failed"


class LoginExpired(CallFailed):
    """The issuer has ended the login, so the user has to sign in again."""

    def __init__(self, cause: str) -> None:
        super().__init__("auth", f"{cause} {SIGN_IN_AGAIN}", code="auth_expired")
        self.cause = cause


@value
class Login:
    """A ChatGPT login in auth.json. Times are epoch milliseconds."""

    flavor: "FlavorName"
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

    def with_tokens(self, tokens: "IssuedTokens", now_ms: int) -> Self:
        news = {name: value for name, value in vars(tokens).items() if value and name != "scope"}
        return replace(self, **news, last_refresh=now_ms)

    def has_expired(self, now_ms: int) -> bool:
        return self.expires_at <= now_ms

    def needs_refresh(self, now_ms: int) -> bool:
        return self.expires_at - now_ms < REFRESH_MARGIN_MS

    def made_by(self, flavors: "Flavors") -> "Flavor":
        """The flavor with the issuer and client that made this login, whatever the config says."""
        flavor = flavors[self.flavor].as_client(self.client_id)
        return replace(flavor, issuer=self.issuer or flavor.issuer)

    def credential(self, flavor: "Flavor") -> Credential:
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
