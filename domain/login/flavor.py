"""The ways to sign in to ChatGPT."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Self
from urllib.parse import urlsplit

from ama.domain.value import value

FlavorName = Literal["siwc", "codex"]
PROVIDER = "chatgpt"


@value
class Flavor:
    """One way to sign in, with the user's overrides applied."""

    name: FlavorName
    issuer: str
    client_id: str
    backend_url: str
    """The one place to which an access token may go."""
    scope: str
    authorize_path: str
    token_path: str
    ports: tuple[int, ...]
    """For the callback, in the order to try them."""
    authorize_params: Mapping[str, str]
    originator: str | None = None
    """Where set, requests name it and the account."""
    takes_any_port: bool = False
    registration_id: str | None = None
    """Signing in as this client makes the issuer register a new one."""
    resource: str | None = None
    required_scope: str | None = None
    verifies_id_token: bool = False
    takes_json: bool = False
    """Refresh and revocation are sent as JSON, not as a form."""
    revoke_path: str | None = None
    """None: the issuer's discovery document names it."""
    has_device_code: bool = False
    reports_quota: bool = False
    caution: str | None = None
    """What the user must accept before the first login."""

    @property
    def registers(self) -> bool:
        return self.client_id == self.registration_id

    def as_client(self, client_id: str | None) -> Self:
        return replace(self, client_id=client_id or self.client_id)


Flavors = Mapping[str, Flavor]


def same_origin(one: str, other: str) -> bool:
    return urlsplit(one.lower())[:2] == urlsplit(other.lower())[:2]
