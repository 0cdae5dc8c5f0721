"""The standard parts of the login, against oidc-provider."""

import json

import httpx
import pytest

from tests.support.chatgpt.user import MODEL, sign_in
from tests.support.relay import Relay


@pytest.fixture
def backend(ama, issuer):
    with Relay(key=None) as relay:
        ama.configure(auth={"chatgpt": {"redirectPorts": [0]}})
        ama.env |= {
            "AMA_CHATGPT_ISSUER": issuer.url,
            "AMA_CHATGPT_CLIENT_ID": issuer.client_id,
            "AMA_CHATGPT_BASE_URL": relay.base_url(),
        }
        yield relay


def stored(ama):
    return json.loads((ama.config_dir / "auth.json").read_text())["providers"].get("chatgpt")


def ask_with_expired(ama, login):
    providers = {"chatgpt": login | {"expiresAt": 0}}
    (ama.config_dir / "auth.json").write_text(json.dumps({"providers": providers}))
    return ama("-p", "hi", "--model", MODEL)


@pytest.mark.parametrize("flags", [(), ("--paste",)])
def test_a_verified_login_rotates_its_refresh_token(ama, issuer, backend, flags):
    login = sign_in(ama, *flags, browse=issuer.approve)
    assert login.returncode == 0, login.stderr
    logins = [stored(ama)]
    assert logins[0]["accountId"] == "tester"
    for _ in range(2):
        assert ask_with_expired(ama, logins[-1]).stdout == "ok\n"
        logins.append(stored(ama))
    assert len({each["refreshToken"] for each in logins}) == 3
    assert backend.requests[-1].headers["authorization"] == f"Bearer {logins[-1]['accessToken']}"

    assert "auth_expired: " in ask_with_expired(ama, logins[0]).stderr
    assert stored(ama)["needsLogin"] is True


def test_logout_revokes_the_refresh_token(ama, issuer, backend):
    sign_in(ama, browse=issuer.approve)
    login = stored(ama)
    logout = ama("auth", "logout", "chatgpt")
    assert (logout.returncode, logout.stderr, stored(ama)) == (0, "", None)
    assert "auth_expired: " in ask_with_expired(ama, login).stderr
    assert stored(ama)["needsLogin"] is True


@pytest.mark.parametrize(
    ("name", "said"), [("code_challenge", "invalid_grant"), ("nonce", "its nonce")]
)
def test_a_code_for_another_challenge_or_nonce_signs_nobody_in(ama, issuer, backend, name, said):
    def browse(url):
        return issuer.approve(str(httpx.URL(url).copy_set_param(name, "A" * 43)))

    login = sign_in(ama, browse=browse)
    assert login.returncode == 1
    assert said in login.stderr
    assert not (ama.config_dir / "auth.json").exists()
