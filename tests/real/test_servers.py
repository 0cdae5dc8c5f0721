"""Each server does, over plain HTTP, what the other tests here rely on."""

import base64
import hashlib

import httpx
import pytest

from tests.real.servers.issuer import DISCOVERY_PATH


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, timeout=300) as client:
        yield client


def test_llmock_faults_a_hasty_retry(http, llmock):
    url = llmock.base_url("google-generative-ai") + "/models/m:streamGenerateContent?alt=sse"
    body = {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}
    llmock.scenario({"type": "fail", "status": 429, "retry_after": 30})
    assert http.post(url, json=body).status_code == 429
    assert "finishReason" in http.post(url, json=body).text
    assert len(llmock.requests()) == 2
    assert llmock.verdict()["passed"] is False


def test_the_issuer_signs_in_and_takes_a_refresh_token_once(http, issuer):
    endpoints = http.get(issuer.url + DISCOVERY_PATH).json()
    verifier = "v" * 43
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    client = {"client_id": issuer.client_id, "redirect_uri": "http://127.0.0.1:1455/auth/callback"}
    client["resource"] = "https://api.example/v1"
    query = client | {
        "response_type": "code",
        "scope": "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
        "code_challenge": challenge.decode(),
        "code_challenge_method": "S256",
    }

    def grant(kind, **fields):
        return http.post(endpoints["token_endpoint"], data=client | fields | {"grant_type": kind})

    callback = issuer.approve(str(httpx.URL(endpoints["authorization_endpoint"], params=query)))
    code = httpx.URL(callback).params["code"]
    token = grant("authorization_code", code=code, code_verifier=verifier).json()["refresh_token"]
    assert grant("refresh_token", refresh_token=token).json()["refresh_token"] != token
    assert grant("refresh_token", refresh_token=token).json()["error"] == "invalid_grant"
