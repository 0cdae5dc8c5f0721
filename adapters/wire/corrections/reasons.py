"""Why a server refused, told from its status and its words. Patterns match lower case."""

import re
from typing import Any

from ama.adapters.wire.payload import as_amount
from ama.domain.models.failure import FailureKind
from ama.domain.phrase import phrase
from ama.domain.value import value

OUTPUT_FIELD = r"max.?(completion.?|output.?|new.?)?tokens?(?![a-z])"
TOO_LARGE_FOR_RATE = r"request too large.{0,200}limit:? (\d{1,9}), requested:? (\d{1,9})"

_RATE_LIMIT = (
    r"rate.?limit|too many requests|tokens per min|throttl|too many tokens, please wait"
    r"|限流|限速|频率|频繁|并发"
)
_BAD_REQUEST = r"(unknown|unsupported) parameter|unrecognized request|roles must alternate"
_OVERLOAD = r"overloaded|slow_down|负载已饱和|访问量过大|繁忙"
_SPENT = r"不足|用尽|耗尽|用完"
_NO_CREDIT = (
    r"insufficient[_ ](user_)?(quota|balance|credit)|credit_balance_exhausted|billing_error"
    r"|spend_limit_(exceeded|reached)|usage_not_included|specified api usage limits"
    r"|exceeded_current_quota_error|arrearage|in arrears|overdue|used all available credits"
    r"|(balance|quota|credits?) (is |are |has been )?(too low|insufficient|not enough|exhausted)"
    r"|pre_consume_token_quota_failed|freetieronly|key limit exceeded|have any credits"
    rf'|"(status_)?code":"?(1113|1008)\b|\(1008\)|(余额|额度).{{0,4}}({_SPENT})|欠费|预扣费额度失败'
)
_PLAN_SPENT = (
    r"usage.limit.(exceeded|reached)|使用上限|\(2056\)"
    r'|"(status_)?code":"?(1304|1308|1310|2056)\b|"quotaid":"[^"]*perday'
)
# Overflow is told by what the sentence is about and what it says of it, not by whole wordings.
_WINDOW = r"context.?(length|window|size|limit)|max_model_len|上下文"
_PROMPT = r"prompt|input|messages|conversation|(?<![a-z_])tokens|token (count|limit)|输入|提示|对话"
_TOO_LONG = (
    r"too.(long|large|many)|exceed|(longer|larger|greater|more) than|reduce the length|overflow"
    r"|超长|过长|太长|超过|超出|超限"
)
_OVERFLOW = (
    r"maximum (context|prompt|input) length|range of input length|context length of only"
    rf'|configured context size|"code":"?1261\b|max_new_tokens\W+must be <='
    rf"|({_WINDOW}).{{0,80}}({_TOO_LONG})|({_TOO_LONG}).{{0,80}}({_WINDOW})"
)
_PROMPT_TOO_LONG = rf"({_PROMPT}).{{0,60}}({_TOO_LONG})|({_TOO_LONG}).{{0,40}}({_PROMPT})"
_OTHER_SIZES = (
    rf"{OUTPUT_FIELD}|image|图片|\btools\b|[._](id|name|key)\b|cache_control|budget|bytes"
    r"|schema|deadline|timed? ?out|took too"
)

NEXT_STEP: dict[FailureKind, str] = {
    "auth": phrase("Check the key and what it may use; `ama auth set` stores another."),
    "out_of_credit": phrase("Add credit, or use another model."),
    "rate_limit": phrase("Wait, or use another model."),
    "overload": phrase("Try again shortly, or use another model."),
    "server": phrase("The fault is the server's; try again."),
    "network": phrase("Try again."),
    "overflow": phrase("The conversation does not fit this model: compact it, or start a new one."),
    "bad_request": phrase("Check the model's settings; AMA_WIRE_LOG=<file> records the request."),
}


@value
class Reason:
    """Something that a server's words tell. The first row that matches wins."""

    name: str | None
    kind: FailureKind
    evidence: str = ""
    advice: str = ""
    """Empty: the usual one for the kind."""
    statuses: tuple[int, ...] = ()
    """Empty: any."""
    retryable: bool | None = None


# What the message says outranks the status, and a precise message outranks a generic code.
_REASONS = (
    Reason(
        "too_large_for_rate",
        "rate_limit",
        TOO_LARGE_FOR_RATE,
        phrase(
            "One request is more than your plan allows in a minute, so waiting cannot help. "
            "Compact the conversation, or use another model or plan."
        ),
        retryable=False,
    ),
    Reason(
        "plan_spent",
        "out_of_credit",
        _PLAN_SPENT,
        phrase("Wait until the quota resets, or use another model."),
    ),
    Reason(
        "throttled",
        "rate_limit",
        r'#token-limit|"quotaid":"[^"]*perminute|\b[tr]pm\b|per.minute|每分钟',
        statuses=(400, 403, 429, 500),
    ),
    Reason("no_credit", "out_of_credit", _NO_CREDIT),
    Reason(
        "bad_sample",
        "server",
        r"tool_use_failed|output_parse_failed|malformed_(response|function_call)",
        phrase(
            "The model wrote a reply that its server could not read. Try again, or use another "
            "model."
        ),
    ),
    Reason(
        "policy",
        "bad_request",
        r"(bio|cyber|content|usage)[_ ](management )?policy|policy_violation|content_filter"
        r'|data_?inspection_?failed|sensitive_words|content exists risk|"code":"?1301\b|敏感',
        phrase(
            "The vendor's content rules blocked it, so the same request will fail again. Go back "
            "to before that content, or use another model."
        ),
    ),
    Reason(
        "region",
        "auth",
        r"unsupported_country|location is not supported|not available in your (region|country)",
        phrase(
            "The vendor does not serve the place that the request came from. Use another provider."
        ),
    ),
    Reason(
        "account_setting",
        "auth",
        r"must have data retention enabled|must be verified to (use|stream)",
        phrase("Change that in your account with the vendor, or use another model."),
    ),
    Reason(
        "no_upstream",
        "overload",
        r"无可用渠道|no available channel",
        phrase(
            "The relay has no upstream for this model in your key's group. Check the model id and "
            "the group, or use another model."
        ),
    ),
    Reason(
        "unknown_model",
        "bad_request",
        r"model_(not_found|decommissioned)|(unknown|invalid|no such) model|not a valid model"
        r"|模型不存在"
        r'|model not exist|\bmodels?\W+(\S+ )?(is )?(not found|does not exist)|"model: ',
        phrase("Check the model id; `ama models discover` lists what a provider serves."),
        statuses=(400, 404, 422, 500),
    ),
    Reason(
        "no_tools",
        "bad_request",
        r"not support tools|support tool use|--enable-auto-tool-choice|requires --jinja",
        phrase("ama needs tool calls. Switch them on in the server, or use another model."),
    ),
    Reason(
        "bad_key",
        "auth",
        r"api_key_invalid|invalid.api.key|authentication_error|incorrect api key|无效的令牌",
    ),
)
_BY_STATUS = {
    401: Reason("bad_key", "auth"),
    404: Reason(
        "not_found",
        "bad_request",
        "",
        phrase("Check the model id and `baseUrl`, which often ends in /v1."),
    ),
    405: Reason("bad_url", "bad_request", "", phrase("Check `baseUrl`, which often ends in /v1.")),
    407: Reason(
        "proxy_login",
        "bad_request",
        "",
        phrase("Your proxy wants a user name and password. Check those in HTTP_PROXY."),
    ),
    413: Reason(
        "too_many_bytes",
        "bad_request",
        "",
        phrase("The request has too many bytes: compact the conversation, or send smaller images."),
    ),
}


def reason_for(status: int, text: str, said: str) -> Reason:
    """`text` is the whole error, and `said` the same less its JSON keys."""
    for row in _REASONS:
        if (not row.statuses or status in row.statuses) and re.search(row.evidence, text):
            return row
    kind, usual = _kind(status, text, said), _BY_STATUS.get(status)
    return usual if usual and usual.kind == kind else Reason(None, kind)


def implied_status(error: dict[str, Any], text: str) -> int:
    """The status that an error inside a 200 reply stands for."""
    for key in ("code", "status", "status_code"):
        if 400 <= (status := as_amount(error.get(key)) or 0) < 600:
            return int(status)
    if re.search(_RATE_LIMIT, text):
        return 429
    return 400 if re.search(r"invalid_(request|prompt|argument)|not_found", text) else 500


def _kind(status: int, text: str, said: str) -> FailureKind:
    if status == 402:
        return "out_of_credit"
    if status == 429:
        return "overload" if re.search(_OVERLOAD, text) else "rate_limit"
    if status < 500 and re.search(_RATE_LIMIT, said):
        return "rate_limit"
    if status in (401, 403):
        return "auth"
    if re.search(_OVERFLOW, text) or _calls_prompt_too_long(status, said):
        return "rate_limit" if re.search(_RATE_LIMIT, text) else "overflow"
    # Some relays pass on their upstream's 400 as a 500, and chat templates fail with one.
    if status == 500 and re.search(_BAD_REQUEST, text):
        return "bad_request"
    if status in (503, 529) or (status >= 500 and re.search(_OVERLOAD, text)):
        return "overload"
    if status == 408:
        return "network"
    return "server" if status >= 500 or status == 409 else "bad_request"


def _calls_prompt_too_long(status: int, said: str) -> bool:
    # A 5xx may speak of retries, queues or memory in the same words.
    is_about_size = status < 500 or re.search(r"tokens|too long|长", said)
    is_said = re.search(_PROMPT_TOO_LONG, said) and not re.search(_OTHER_SIZES, said)
    return bool(is_about_size and is_said)
