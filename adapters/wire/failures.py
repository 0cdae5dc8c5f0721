"""What a server's refusal means, judged by its status and its body."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ama.adapters.wire.payload import as_amount, as_object, as_text, dump_text, load
from ama.domain.models.failure import CallFailed, FailureKind
from ama.domain.text import one_line, printable, shown
from ama.domain.units import duration
from ama.domain.value import value

MAX_QUOTED_CHARS = 600
MAX_JUDGED_CHARS = 20_000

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
    r"|pre_consume_token_quota_failed|freetieronly|key limit exceeded"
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
_TIME_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|[smhd])"
_UNIT_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

_NEXT_STEP: dict[FailureKind, str] = {
    "auth": "Check the key and what it may use; `ama auth set` stores another.",
    "out_of_credit": "Add credit, or use another model.",
    "rate_limit": "Wait, or use another model.",
    "overload": "Try again shortly, or use another model.",
    "server": "The fault is the server's; try again.",
    "network": "Try again.",
    "overflow": "The conversation does not fit this model: compact it, or start a new one.",
    "bad_request": "Check the model's settings; AMA_WIRE_LOG=<file> records the request.",
}


@value
class _Reason:
    """Something that a server's words tell. The first row that matches wins."""

    name: str
    kind: FailureKind
    evidence: str
    advice: str = ""
    """Empty: the usual one for the kind."""
    statuses: tuple[int, ...] = ()
    """Empty: any."""
    retryable: bool | None = None


# What the message says outranks the status, and a precise message outranks a generic code.
_REASONS = (
    _Reason(
        "too_large_for_rate",
        "rate_limit",
        TOO_LARGE_FOR_RATE,
        "One request is more than your plan allows in a minute, so waiting cannot help. "
        "Compact the conversation, or use another model or plan.",
        retryable=False,
    ),
    _Reason(
        "plan_spent",
        "out_of_credit",
        _PLAN_SPENT,
        "Wait until the quota resets, or use another model.",
    ),
    _Reason(
        "throttled",
        "rate_limit",
        r'#token-limit|"quotaid":"[^"]*perminute|\b[tr]pm\b|per.minute|每分钟',
        statuses=(400, 403, 429, 500),
    ),
    _Reason("no_credit", "out_of_credit", _NO_CREDIT),
    _Reason(
        "bad_sample",
        "server",
        r"tool_use_failed|output_parse_failed|malformed_(response|function_call)",
        "The model wrote a reply that its server could not read. Try again, or use another model.",
    ),
    _Reason(
        "policy",
        "bad_request",
        r"(bio|cyber|content|usage)[_ ](management )?policy|policy_violation|content_filter"
        r'|data_?inspection_?failed|sensitive_words|content exists risk|"code":"?1301\b|敏感',
        "The vendor's content rules blocked it, so the same request will fail again. "
        "Go back to before that content, or use another model.",
    ),
    _Reason(
        "region",
        "auth",
        r"unsupported_country|location is not supported|not available in your (region|country)",
        "The vendor does not serve the place that the request came from. Use another provider.",
    ),
    _Reason(
        "account_setting",
        "auth",
        r"must have data retention enabled|must be verified to (use|stream)",
        "Change that in your account with the vendor, or use another model.",
    ),
    _Reason(
        "no_upstream",
        "overload",
        r"无可用渠道|no available channel",
        "The relay has no upstream for this model in your key's group. "
        "Check the model id and the group, or use another model.",
    ),
    _Reason(
        "unknown_model",
        "bad_request",
        r"model_not_found|(unknown|invalid|no such) model|not a valid model|模型不存在"
        r'|model not exist|\bmodels?\W+(\S+ )?(is )?(not found|does not exist)|"model: ',
        "Check the model id; `ama models discover` lists what a provider serves.",
        statuses=(400, 404, 422, 500),
    ),
    _Reason(
        "no_tools",
        "bad_request",
        r"not support tools|support tool use|--enable-auto-tool-choice|requires --jinja",
        "ama needs tool calls. Switch them on in the server, or use another model.",
    ),
    _Reason(
        "bad_key",
        "auth",
        r"api_key_invalid|invalid.api.key|authentication_error|incorrect api key|无效的令牌",
    ),
)
_BY_STATUS = {
    401: _Reason("bad_key", "auth", ""),
    404: _Reason(
        "not_found", "bad_request", "", "Check the model id and `baseUrl`, which often ends in /v1."
    ),
    405: _Reason("bad_url", "bad_request", "", "Check `baseUrl`, which often ends in /v1."),
    413: _Reason(
        "too_many_bytes",
        "bad_request",
        "",
        "The request has too many bytes: compact the conversation, or send smaller images.",
    ),
}


class Refusal(CallFailed):
    """A failure that the server reported, with what it said."""

    evidence = ""
    """All that the server said, in lower case and unmasked: for matching, never for showing."""
    said = ""
    """The evidence less its JSON keys, since some servers repeat the request in their error."""
    error: Mapping[str, Any]
    """The server's error object."""
    headline = ""
    """The message's first sentence: who answered what, masked."""

    def advise(self, next_step: str) -> None:
        self.message = f"{self.headline} {next_step}"

    def become_overflow(self) -> None:
        self.kind = self.code = "overflow"
        self.retryable = False
        self.advise(_NEXT_STEP["overflow"])


def classify(
    url: str,
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    *,
    now: float,
    mask: Callable[[str], str] = str,
) -> CallFailed:
    """The failure that an HTTP error stands for. A 200 means an error inside a reply."""
    if 300 <= status < 400:
        target = quoted(shown(headers.get("location", "another address")), mask)
        message = f"{mask(shown(url))} redirects to {target}, and a key never follows a redirect."
        advice = "If you trust that address, put it in `baseUrl`."
        return CallFailed("bad_request", f"{message} {advice}", status=status)
    error = _error_in(body)
    text = dump_text(error)[:MAX_JUDGED_CHARS].lower()
    meant = status if status >= 400 else _implied_status(error, text)
    said = re.sub(r"""[{,] ?\\?["']\w+\\?["']:""", " ", text)
    reason = _reason(meant, text)
    kind = reason.kind if reason else _kind(meant, text, said)
    if not reason and (usual := _BY_STATUS.get(meant)) and usual.kind == kind:
        reason = usual
    wait_s = _header_wait_s(headers, now)
    if wait_s is None:
        wait_s = _body_wait_s(error, text, now)

    lead = f"answered {status}" if status >= 400 else "reported an error"
    sentences = [f"{mask(shown(url))} {lead}: {quoted(_message_in(error), mask).rstrip('.')}."]
    if wait_s is not None and wait_s >= 1:
        verb = "The quota resets in" if kind == "out_of_credit" else "It asks for a wait of"
        sentences.append(f"{verb} {duration(wait_s)}.")
    sentences.append((reason and reason.advice) or _NEXT_STEP[kind])
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    if reason and reason.retryable is not None:
        should_retry = reason.retryable
    refusal = Refusal(
        kind,
        " ".join(sentences),
        status=meant,
        retry_after_s=wait_s,
        retryable=False if kind in ("out_of_credit", "overflow") else should_retry,
    )
    refusal.evidence, refusal.error, refusal.headline = text, error, sentences[0]
    refusal.said, refusal.reason = said, reason.name if reason else None
    return refusal


def quoted(text: str, mask: Callable[[str], str]) -> str:
    """A server's words, fit for one line of a message. Masked first, so no cut splits a key."""
    line = printable(one_line(mask(text)[:MAX_JUDGED_CHARS]))
    return line if len(line) <= MAX_QUOTED_CHARS else line[:MAX_QUOTED_CHARS] + "…"


def page_summary(body: bytes) -> str:
    """The text of a body that is not JSON. A web page is reduced to its title."""
    text = body.decode(errors="replace").strip()
    if not text.startswith("<"):
        return text or "an empty body"
    title = re.search(r"<title[^<>]*>([^<]+)", text[:MAX_JUDGED_CHARS], re.IGNORECASE)
    return f'a web page titled "{title[1].strip()}"' if title else "a web page"


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        payload = load(body)
    except ValueError:
        return {"message": page_summary(body)}
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if not isinstance(payload, dict):
        return {"message": page_summary(body)}
    error = payload.get("error") or payload.get("base_resp")
    if isinstance(error, dict):
        return error
    return {"message": error} | payload if isinstance(error, str) else payload


def _message_in(error: dict[str, Any]) -> str:
    texts = (as_text(error.get(key)) for key in ("message", "detail", "msg", "status_msg"))
    said = next(filter(None, texts), None) or as_text(dump_text(error))
    # A router's own message is generic; what its upstream said is in `metadata.raw`.
    upstream = as_text(as_object(error.get("metadata")).get("raw"))
    return f"{said} ({upstream})" if upstream else said


def _implied_status(error: dict[str, Any], text: str) -> int:
    for key in ("code", "status", "status_code"):
        if 400 <= (status := as_amount(error.get(key)) or 0) < 600:
            return int(status)
    if re.search(_RATE_LIMIT, text):
        return 429
    return 400 if re.search(r"invalid_(request|prompt|argument)|not_found", text) else 500


def _reason(status: int, text: str) -> _Reason | None:
    rows = (row for row in _REASONS if not row.statuses or status in row.statuses)
    return next((row for row in rows if re.search(row.evidence, text)), None)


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


def _header_wait_s(headers: Mapping[str, str], now: float) -> float | None:
    if (wait_ms := as_amount(headers.get("retry-after-ms"))) is not None:
        return wait_ms / 1000
    value = headers.get("retry-after", "")
    if (wait_s := as_amount(value)) is not None or not value:
        return wait_s
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - now) if date else None
    except (ValueError, OverflowError):
        return None


def _body_wait_s(error: dict[str, Any], text: str, now: float) -> float | None:
    if (resets_at := as_amount(error.get("resets_at"))) is not None:
        return max(0.0, resets_at - now)
    if (wait_s := as_amount(error.get("resets_in_seconds"))) is not None:
        return wait_s
    for lead in ('"retrydelay":"', "(?:try again|retry) in "):
        if said := re.search(f"{lead}((?:{_TIME_SPAN})+)", text):
            return sum(float(n) * _UNIT_S[unit] for n, unit in re.findall(_TIME_SPAN, said[1]))
    return None
