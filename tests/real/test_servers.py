"""Each server does, over plain HTTP, what the other tests here rely on."""

import base64
import hashlib

import httpx
import pytest

from tests.real.servers.issuer import DISCOVERY_PATH

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
READ = {"name": "read", "description": "Read a file."}


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, timeout=300) as client:
        yield client


def ask_twice(http, llama, path, **body):
    for _ in range(2):
        response = http.post(f"{llama.url}/v1/{path}", json={"model": llama.model, **body})
    return response.raise_for_status().json()


def test_llama_calls_a_tool_and_reads_its_cache_on_chat(http, llama):
    tools = [{"type": "function", "function": READ | {"parameters": SCHEMA}}]
    messages = [{"role": "user", "content": llama.tool_prompt}]
    reply = ask_twice(
        http, llama, "chat/completions", messages=messages, tools=tools, max_tokens=64
    )
    assert "a.txt" in reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]
    assert reply["usage"]["prompt_tokens_details"]["cached_tokens"] > 50


def test_llama_calls_a_tool_and_reads_its_cache_on_responses(http, llama):
    tools = [READ | {"type": "function", "parameters": SCHEMA}]
    reply = ask_twice(
        http, llama, "responses", input=llama.tool_prompt, tools=tools, max_output_tokens=64
    )
    assert "a.txt" in reply["output"][-1]["arguments"]
    assert reply["usage"]["input_tokens_details"]["cached_tokens"] > 50


def test_llama_calls_a_tool_and_reads_its_cache_on_messages(http, llama):
    tools = [READ | {"input_schema": SCHEMA}]
    messages = [{"role": "user", "content": llama.tool_prompt}]
    reply = ask_twice(http, llama, "messages", messages=messages, tools=tools, max_tokens=64)
    assert reply["content"][-1]["input"] == {"path": "a.txt"}
    assert reply["usage"]["cache_read_input_tokens"] > 50


def test_llmock_plays_a_scenario_and_faults_a_hasty_retry(http, llmock):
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
