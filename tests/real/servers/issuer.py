"""oidc-provider: a strict issuer that enforces PKCE, one-use codes and refresh token rotation."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.real.servers.install import installed, run
from tests.real.servers.process import serving
from tests.support.ports import free_port

PACKAGE = "oidc-provider@9.16.1"
DISCOVERY_PATH = "/.well-known/openid-configuration"


@dataclass(frozen=True)
class Issuer:
    url: str
    client_id = "ama"

    def approve(self, authorize_url: str, account: str = "tester") -> str:
        """Sign in and consent as a browser would. Gives the callback URL, not yet visited."""
        forms = [{"prompt": "login", "login": account, "password": "any"}, {"prompt": "consent"}]
        with httpx.Client(trust_env=False) as browser:
            response = browser.get(authorize_url)
            while True:
                if redirect := response.next_request:
                    if redirect.url.netloc != response.url.netloc:
                        return str(redirect.url)
                    response = browser.send(redirect)
                else:
                    response = browser.post(response.raise_for_status().url, data=forms.pop(0))


@contextmanager
def serve_issuer() -> Iterator[Issuer]:
    folder = installed("issuer", PACKAGE, lambda to: run("npm", "install", "--prefix", to, PACKAGE))
    port = free_port()
    command = ["node", Path(__file__).with_suffix(".mjs"), port, Issuer.client_id]
    with serving(command, port, DISCOVERY_PATH, cwd=folder) as url:
        yield Issuer(url)
