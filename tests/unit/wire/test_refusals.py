"""Error bodies, each with what ama does next.

Most messages come from vendors' documents and public reports, with the numbers changed to fit the
request. The rest, and the JSON around many, are written in the same manner.
"""

# ruff: noqa: E501

import json
from dataclasses import replace

import pytest

from ama.adapters.wire.corrections.find import attach_remedy
from ama.adapters.wire.failures import classify
from ama.application.loop.model_choice import should_fail_over
from tests.support.relay import CHAT, GEMINI, MESSAGES, RESPONSES
from tests.support.wire import PNG, URL, a_model, a_request, body_of, encoded, user

COMPAT = {
    "supports_store": True,
    "send_prompt_cache_key": True,
    "supports_reasoning_effort": True,
    "supports_reasoning_summary": True,
}


def request_to(api=CHAT, *messages, prompt_tokens=900, compat=None, **model):
    model = {"max_tokens": 65_536, "context_window": 262_144} | model
    built = a_model(api, compat=COMPAT | (compat or {}), **model)
    return a_request(built, *messages, thinking="low", cache_key="s", prompt_tokens=prompt_tokens)


def error(message, code=None, **more):
    return json.dumps({"error": {"message": message, "code": code, **more}}, ensure_ascii=False)


def refused(status, body, request=None):
    request = request or request_to()
    refusal = classify(URL, status, {}, body.encode(), now=0)
    attach_remedy(refusal, request, encoded(request))
    return refusal


def outcome(refusal):
    if refusal.remedy:
        return "correct"
    if refusal.kind == "overflow":
        return "compact"
    if refusal.retryable:
        return "wait" if refusal.retry_after_s else "retry"
    return "fall back" if should_fail_over(refusal) else "stop"


QUOTA = "You exceeded your current quota, please check your plan and billing details."
GROQ_TPM = (
    "Request too large for model `openai/gpt-oss-120b` in organization `org_01k` service tier "
    "`on_demand` on tokens per minute (TPM): Limit 8000, Requested {}, please reduce your message "
    "size and try again. Need more tokens? Upgrade to Dev Tier today at "
    "https://console.groq.com/settings/billing"
)
AFFORD = (
    "This request requires more credits, or fewer max_tokens. You requested up to 65536 tokens, "
    "but can only afford {}."
)
VLLM = (
    "'max_tokens' or 'max_completion_tokens' is too large: 65536. This model's maximum context "
    "length is 32768 tokens and your request has {0} input tokens (65536 > 32768 - {0})."
)

# fmt: off
BODIES = [
    ("DashScope", 429, error(f"{QUOTA} For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit", "insufficient_quota"), "retry", "Wait"),
    ("Z.ai", 429, error("High concurrency usage of this API, please reduce concurrency", "1302"), "retry", "Wait"),
    ("one-api", 429, error("当前分组上游负载已饱和，请稍后再试 (request id: 20250423020142736330894dLoIRrS6)"), "retry", "another model"),
    ("new-api", 503, error("当前分组 default 下对于模型 gpt-5 无可用渠道", "model_not_found"), "retry", "group"),
    ("AIHubMix", 429, error("请求频率超过限制"), "retry", "Wait"),
    ("Groq", 400, error("Failed to call a function. Please adjust your prompt.", "tool_use_failed", type="invalid_request_error"), "retry", "could not read"),
    ("Groq", 200, error("Failed to parse tool call arguments as JSON", "tool_use_failed", type="invalid_request_error", status_code=400), "retry", "could not read"),
    ("Anthropic", 529, error("Overloaded", type="overloaded_error"), "retry", "shortly"),
    ("Bedrock", 400, error("ThrottlingException: Too many tokens, please wait before trying again."), "retry", "Wait"),
    ("Cloudflare", 502, "<html><title>502 Bad Gateway</title></html>", "retry", "try again"),
    ("Go relay", 500, error("do request failed: context deadline exceeded"), "retry", "try again"),
    ("gateway", 504, error("upstream: waiting for prompt processing took too long"), "retry", "try again"),
    ("gateway", 500, error("failed to process prompt: max retries exceeded"), "retry", "try again"),
    ("OpenAI", 429, error("Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 24000, Requested 9000. Please try again in 6s.", "rate_limit_exceeded"), "wait", "6s"),
    ("Gemini", 429, error(f"{QUOTA} Please retry in 30.638054576s.", 429, status="RESOURCE_EXHAUSTED"), "wait", "Wait"),
    ("OpenAI", 429, error(QUOTA, "insufficient_quota"), "fall back", "Add credit"),
    ("OpenAI", 429, error("Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389. The input or output tokens must be reduced in order to run successfully."), "fall back", "waiting cannot help"),
    ("Groq", 413, error(GROQ_TPM.format(14_810), "rate_limit_exceeded"), "fall back", "waiting cannot help"),
    ("OpenRouter", 402, error(AFFORD.format(120), 402), "fall back", "Add credit"),
    ("one-api", 401, error("该令牌额度已用尽", type="one_api_error"), "fall back", "Add credit"),
    ("new-api", 403, error("用户额度不足"), "fall back", "Add credit"),
    ("new-api", 403, error("token quota is not enough, token remain quota: ＄0.250000, need quota: ＄5.500000", "pre_consume_token_quota_failed"), "fall back", "Add credit"),
    ("DashScope", 400, error("Access denied, please make sure your account is in good standing.", "Arrearage"), "fall back", "Add credit"),
    ("Z.ai", 429, error("Your account is in arrears, please recharge and try again", "1113"), "fall back", "Add credit"),
    ("Z.ai", 429, error("已达到 5 小时的使用上限。您的限额将在 2026-11-21 06:34:19 重置。", "1308"), "fall back", "until the quota resets"),
    ("xAI", 403, '{"error": "Your team has either used all available credits or reached its monthly spending limit."}', "fall back", "Add credit"),
    ("xAI", 403, '{"error": "Your newly created team doesn\'t have any credits yet."}', "fall back", "Add credit"),
    ("Groq", 400, error("The model `llama3-70b-8192` has been decommissioned and is no longer supported.", "model_decommissioned"), "stop", "model id"),
    ("Squid", 407, "<html><title>ERROR: Cache Access Denied</title>", "stop", "HTTP_PROXY"),
    ("OpenRouter", 403, error("Key limit exceeded (total limit)."), "fall back", "Add credit"),
    ("DeepSeek", 402, error("Insufficient Balance"), "fall back", "Add credit"),
    ("Anthropic", 400, error("prompt is too long: 213462 tokens > 200000 maximum"), "compact", "compact"),
    ("OpenAI", 400, error("Your input exceeds the context window of this model.", "context_length_exceeded"), "compact", "compact"),
    ("Gemini", 400, error("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."), "compact", "compact"),
    ("xAI", 400, error("This model's maximum prompt length is 131072 but the request contains 537812 tokens."), "compact", "compact"),
    ("Z.ai", 400, error("Prompt 超长", "1261"), "compact", "compact"),
    ("Together", 400, error("The input (140000 tokens) is longer than the model's context length (131072 tokens)."), "compact", "compact"),
    ("Bedrock", 400, error("Input is too long for requested model."), "compact", "compact"),
    ("LM Studio", 400, '{"error": "Trying to keep the first 6547 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens, which is not enough."}', "compact", "compact"),
    ("llama.cpp", 400, error("the request exceeds the available context size, try increasing it"), "compact", "compact"),
    ("Copilot", 400, error("prompt token count of 130000 exceeds the limit of 128000"), "compact", "compact"),
    ("Kimi", 400, error("Your request exceeded model token limit: 262144 (requested: 291351)"), "compact", "compact"),
    ("MiniMax", 400, error("invalid params, context window exceeds limit"), "compact", "compact"),
    ("DashScope", 400, error("<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]"), "compact", "compact"),
    ("Groq", 400, error("Please reduce the length of the messages or completion."), "compact", "compact"),
    ("vLLM", 400, error(VLLM.format(40_000)), "compact", "compact"),
    ("vLLM", 400, error("This model's maximum context length is 16384 tokens. However, you requested 178482 tokens (112946 in the messages, 65536 in the completion). Please reduce the length of the messages or completion."), "compact", "compact"),
    ("nginx", 413, "<html><title>413 Request Entity Too Large</title></html>", "compact", "compact"),
    ("OpenAI", 401, error("Incorrect API key provided: sk-ab***cd.", "invalid_api_key"), "stop", "Check the key"),
    ("one-api", 401, error("无效的令牌"), "stop", "Check the key"),
    ("OpenAI", 403, error("Country, region, or territory not supported", "unsupported_country_region_territory"), "stop", "another provider"),
    ("OpenAI", 404, error("The model `gpt-9` does not exist or you do not have access to it.", "model_not_found"), "stop", "model id"),
    ("Z.ai", 400, error("模型不存在，请检查模型代码。", "1211"), "stop", "model id"),
    ("OpenAI", 200, error("This request was flagged.", "bio_policy"), "stop", "content rules"),
    ("OpenAI", 200, error("This request was flagged.", "misalignment_policy_violation"), "stop", "content rules"),
    ("Z.ai", 400, error("系统检测到输入或生成内容可能包含不安全或敏感内容", "1301"), "stop", "content rules"),
    ("vLLM", 400, error('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'), "stop", "needs tool calls"),
    ("Ollama", 400, error("registry.ollama.ai/library/gemma3:4b does not support tools"), "stop", "needs tool calls"),
    ("Gemini", 400, error('Invalid JSON payload received. Unknown name "store": Cannot find field.'), "stop", '"supportsStore": false'),
    ("OpenAI", 400, error("Function tools with reasoning_effort are not supported in /v1/chat/completions."), "correct", ""),
    ("Anthropic", 400, error("messages.0.content.1.image.source.base64: image exceeds 5 MB maximum: 7340032 bytes > 5242880 bytes"), "stop", "AMA_WIRE_LOG"),
    ("OpenAI", 400, error("Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64, but got a string with length 83 instead."), "stop", "AMA_WIRE_LOG"),
]

# The protocol, the refusal, what the resent body holds (None: nothing), and the days it is kept.
CORRECTIONS = [
    (CHAT, 400, VLLM.format(900), {"max_tokens": 23_517}, 30),
    (CHAT, 400, "max_tokens=65536 cannot be greater than max_model_len=max_total_tokens=32768. Please request fewer output tokens.", {"max_tokens": 23_517}, 30),
    (CHAT, 400, "This model's maximum context length is 32768 tokens. However, you requested 66436 tokens (900 in the messages, 65536 in the completion).", {"max_tokens": 23_517}, 30),
    (CHAT, 400, "This endpoint's maximum context length is 32768 tokens. However, you requested about 66436 tokens (600 of text input, 300 of tool input, 65536 in the output).", {"max_tokens": 23_517}, 30),
    (MESSAGES, 400, "input length and `max_tokens` exceed context limit: 220000 + 65536 > 262144, decrease input length or `max_tokens` and try again", {"max_tokens": 31_224}, 0),
    (MESSAGES, 400, "max_tokens: 65536 > 64000, which is the maximum allowed number of output tokens for claude-sonnet-4-5-20250929", {"max_tokens": 64_000}, 30),
    (CHAT, 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", {"max_tokens": 8192}, 30),
    (CHAT, 400, "<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 16384]", {"max_tokens": 16_384}, 30),
    (CHAT, 400, "The parameter max_tokens specified in the request is not valid: integer above maximum value, expected a value <= 32768, but got 65536 instead. Request id: 0217724325966514087c9e55f", {"max_tokens": 32_768}, 30),
    (CHAT, 400, "max_tokens参数非法：限制数值范围[1,32768]", {"max_tokens": 32_768}, 30),
    (CHAT, 400, "max token参数非法。请检查文档", {"max_tokens": 8192}, 30),
    (CHAT, 400, "max_tokens is too large: 65536. This model supports at most 16384 completion tokens, whereas you provided 65536.", {"max_tokens": 16_384}, 30),
    (CHAT, 400, "`max_tokens` must be less than or equal to `32768` (error 40012)", {"max_tokens": 32_768}, 30),
    (CHAT, 400, "max_tokens must be between 1 and 4096", {"max_tokens": 4096}, 30),
    (CHAT, 400, "max_tokens 的取值范围是 1-16384", {"max_tokens": 16_384}, 30),
    (CHAT, 400, "max_tokens不能超过16384", {"max_tokens": 16_384}, 30),
    (CHAT, 400, "max_tokens exceeds the limit (code 1210)", {"max_tokens": 8192}, 30),
    (CHAT, 400, '"thinking.type.enabled" is not supported for this model.', {"reasoning_effort": None}, 30),
    (GEMINI, 400, "Unable to submit request because it has a maxOutputTokens value of 65536 but the supported range is from 1 (inclusive) to 8193 (exclusive).", {"generationConfig.maxOutputTokens": 8192}, 30),
    (CHAT, 402, AFFORD.format(20_311), {"max_tokens": 20_311}, 0),
    (CHAT, 413, GROQ_TPM.format(66_436), {"max_tokens": 7100}, 0),
    (CHAT, 400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", {"max_tokens": None, "max_completion_tokens": 65_536}, 30),
    (CHAT, 400, "Unrecognized request argument supplied: prompt_cache_key", {"prompt_cache_key": None}, 1),
    (CHAT, 500, "Unknown parameter: 'stream_options'.", {"stream_options": None}, 30),
    (CHAT, 400, "Unrecognized request argument supplied: reasoning_effort", {"reasoning_effort": None}, 30),
    (CHAT, 400, "Unsupported value: 'reasoning_effort' does not support 'low' with this model. Supported values are: 'medium'.", {"reasoning_effort": "medium"}, 30),
    (RESPONSES, 400, "Your organization must be verified to generate reasoning summaries.", {"reasoning": {"effort": "low"}}, 30),
    (RESPONSES, 400, "Encrypted content is not supported with this model.", {"include": None}, 30),
    (MESSAGES, 400, '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.', {"thinking.type": "adaptive"}, 30),
]
# fmt: on


@pytest.mark.parametrize(("source", "status", "body", "expected", "advice"), BODIES)
def test_each_error_gets_its_outcome_and_advice(source, status, body, expected, advice):
    refusal = refused(status, body)
    assert outcome(refusal) == expected, source
    assert advice in refusal.message.removeprefix(refusal.headline)


@pytest.mark.parametrize(("api", "status", "message", "expected", "days"), CORRECTIONS)
def test_a_refused_field_or_limit_is_corrected(api, status, message, expected, days):
    request = request_to(api)
    remedy = refused(status, error(message), request).remedy
    before, after = body_of(request), body_of(request.corrected({remedy}))
    for path, wanted in expected.items():
        outer, _, name = path.rpartition(".")
        assert (after[outer] if outer else after).get(name) == wanted
    assert remedy.keep_s == days * 86_400
    for name in ("tools", "messages", "input", "contents", "store"):
        assert after.get(name) == before.get(name)


@pytest.mark.parametrize("name", ["tools", "messages", "store", "stream", "model"])
def test_what_a_request_needs_is_never_dropped(name):
    assert refused(400, error(f"Unknown parameter: '{name}'.", param=name)).remedy is None


@pytest.mark.parametrize(
    "body",
    [
        error("max_tokens is invalid", 1210),
        error("invalid params, max_tokens (2013)"),
        error("max_tokens is no longer accepted since 2026"),
    ],
)
def test_a_bare_number_is_not_taken_for_the_output_limit(body):
    assert refused(400, body).remedy is None


@pytest.mark.parametrize(("off", "sent"), [("none", "none"), (None, None)])
def test_an_effort_that_is_refused_beside_tools_is_switched_off_and_not_shown(off, sent):
    said = error("Function tools with reasoning_effort are not supported in /v1/chat/completions.")
    request = request_to(thinking_map={"off": off})
    remedy = refused(400, said, request).remedy
    resent = request.corrected({remedy})

    assert body_of(resent).get("reasoning_effort") == sent
    assert (resent.thinking, remedy.advice.code) == ("off", "thinking_needs_responses")
    again = refused(400, said, resent)
    assert (outcome(again), "relay/m@responses" in again.message) == ("stop", True)


@pytest.mark.parametrize(
    "said",
    [
        "thinking: Input tag 'adaptive' found using 'type' does not match any of the expected tags",
        "thinking.type: Input should be 'enabled' or 'disabled'",
    ],
)
def test_a_server_that_takes_only_a_budget_gets_one(said):
    request = request_to(MESSAGES, compat={"adaptive_thinking": True})
    resent = request.corrected({refused(400, error(said), request).remedy})
    assert body_of(resent)["thinking"]["budget_tokens"] == 2048


def test_a_model_that_must_think_gets_its_lowest_level():
    request = replace(request_to(MESSAGES), thinking="off")
    said = '"thinking.type.disabled" is not supported for this model.'
    assert request.corrected({refused(400, error(said), request).remedy}).thinking == "minimal"


def test_a_complaint_about_the_history_does_not_switch_thinking_off():
    said = error("messages.1.content.0: unexpected `thinking` block")
    assert outcome(refused(400, said, request_to(MESSAGES))) == "stop"


def test_a_request_repeated_in_the_error_names_no_field():
    detail = [{"type": "missing", "loc": ["body", "user"], "input": body_of(request_to())}]
    assert outcome(refused(422, json.dumps({"detail": detail}))) == "stop"


def test_a_sampling_parameter_cannot_lift_a_corrected_limit():
    request = request_to(sampling_params={"max_tokens": 50_000})
    remedy = refused(400, error("max_tokens must be at most 4096"), request).remedy
    assert body_of(request.corrected({remedy}))["max_tokens"] == 4096


@pytest.mark.parametrize(
    ("prompt_tokens", "message", "expected"),
    [
        (900, "Bad request", "stop"),
        (250_000, "Bad request", "compact"),
        (40_000, "Anfrage abgelehnt: 41,250 von 32,768", "compact"),
        (900, "Anfrage abgelehnt: 41,250 von 32,768", "stop"),
        (900, "您输入的内容太长了", "compact"),
    ],
)
def test_overflow_is_known_in_words_that_ama_has_not_seen(prompt_tokens, message, expected):
    request = request_to(prompt_tokens=prompt_tokens)
    assert outcome(refused(400, error(message), request)) == expected


def test_too_many_bytes_with_images_names_them():
    body = error("Request exceeds the maximum size", type="request_too_large")
    refusal = refused(413, body, request_to(MESSAGES, user("See", PNG)))
    assert (outcome(refusal), "images" in refusal.message) == ("stop", True)


@pytest.mark.parametrize("window", [None, 1_000_000])
def test_a_request_asks_for_at_most_128k_of_output_unless_told(window):
    request = request_to(max_tokens=785_594, context_window=window)
    assert body_of(request.within_window())["max_tokens"] == 128_000
    told = replace(request.model, sampling_params={"max_tokens": 300_000})
    assert body_of(replace(request, model=told).within_window())["max_tokens"] == 300_000
