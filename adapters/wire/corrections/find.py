"""Judges a refusal beside the request that it answers, and picks the remedy."""

import re

from ama.adapters.wire import remedies
from ama.adapters.wire.corrections import rules
from ama.adapters.wire.corrections.limits import for_refused_limit, is_overflow_by_size
from ama.adapters.wire.corrections.reasons import NEXT_STEP
from ama.adapters.wire.encoder import OUTPUT_LIMITS, Encoded, without
from ama.adapters.wire.failures import Refusal
from ama.adapters.wire.payload import Json, as_object, as_text, load
from ama.domain.conversation.messages import AssistantMessage, Text, Thinking
from ama.domain.models.failure import DAY_S, LEVEL, MONTH_S, OMIT, SWITCH, Remedy
from ama.domain.models.model import supported_levels
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.phrase import phrase

_OFFICIAL_ANTHROPIC = "api.anthropic.com"
_UNBOUND = "bound to a different conversation"
_REFUSED_THINKING = (
    rf"{_UNBOUND}|block_binding|thinking-binding|thought.?signature"
    r"|encrypted.content(?! is not supported)"
    r"|signature.{0,40}thinking|thinking.{0,40}signature|thinking.{0,80}cannot be modified"
    r"|item with id .rs_|required .?reasoning.? item|of type .reasoning."
)
_EFFORT_WITH_TOOLS = r"tools.{0,80}reasoning|reasoning.{0,80}tools"
_MUST_THINK = r"thinking\.type\.disabled|(thinking|reasoning).{0,60}cannot be disabled"
_IMAGE = rb'"(image_url|media_type|inlineData)":'


def attach_remedy(refusal: Refusal, request: ModelRequest, sent: Encoded) -> None:
    """Give the refusal its remedy, or else a better kind or advice, where there is any."""
    if request.uses_flex and (remedy := _for_refused_flex(refusal, request)):
        refusal.remedy = remedy
        return
    if refusal.kind not in ("bad_request", "overflow", "out_of_credit", "rate_limit"):
        return
    body, model = as_object(load(sent.body)), request.model
    is_unexplained = refusal.kind == "bad_request" and refusal.reason is None
    remedy = _for_refused_shape(refusal, request, sent, body) if is_unexplained else None
    remedy = remedy or for_refused_limit(refusal, request, _output_limit_in(body))
    if remedy and remedy not in request.remedies:
        refusal.remedy = remedy
    elif is_unexplained and _refuses_effort_with_tools(refusal.said, request):
        refusal.advise(
            phrase(
                "This model takes tools only over Responses: use {provider}/{model}@responses.",
                provider=model.provider,
                model=model.id,
            )
        )
    elif is_unexplained and "store" in body and _names("store", refusal.said):
        refusal.advise(
            phrase(
                "ama never drops `store: false` by itself. If this server may keep your "
                'conversations, put "supportsStore": false in providers.{provider}.compat.',
                provider=model.provider,
            )
        )
    elif (is_unexplained and is_overflow_by_size(refusal, request)) or (
        refusal.reason == "too_many_bytes" and not re.search(_IMAGE, sent.body)
    ):
        refusal.kind = refusal.code = "overflow"
        refusal.retryable = False
        refusal.advise(NEXT_STEP["overflow"])


def _refuses_effort_with_tools(said: str, request: ModelRequest) -> bool:
    is_chat = request.model.api == "openai-completions"
    return is_chat and re.search(_EFFORT_WITH_TOOLS, said) is not None


def _for_refused_flex(refusal: Refusal, request: ModelRequest) -> Remedy | None:
    fields = {"model": str(request.model.ref)}
    if refusal.kind == "bad_request" and re.search(r"service.?tier|\bflex\b", refusal.said):
        advice = Notice("flex_not_offered", fields)
        return Remedy(SWITCH, "supports_flex_tier", False, keep_s=DAY_S, advice=advice)
    is_busy = refusal.status == 429 and re.search(r"unavailable|capacity|\bflex\b", refusal.said)
    if is_busy or refusal.status == 503:
        advice = Notice("flex_busy", fields)
        return Remedy(SWITCH, "supports_flex_tier", False, keep_s=0, advice=advice)
    return None


def _for_refused_shape(
    refusal: Refusal, request: ModelRequest, sent: Encoded, body: Json
) -> Remedy | None:
    said = refusal.said
    if _refuses_effort_with_tools(said, request):
        advice = Notice("thinking_needs_responses", {"model": str(request.model.ref)})
        return Remedy(SWITCH, "supports_effort_with_tools", False, advice=advice)
    return (
        _for_refused_thinking(said, request)
        or _for_switch(said, request, sent)
        or _for_refused_beta(said, request, sent)
        or _for_refused_level(said, request, sent)
        or _for_refused_field(said, request, sent, body)
        or _for_field_outside_plan(refusal, request, body)
    )


def _output_limit_in(body: Json) -> int:
    limits = [body.get(name) for name in OUTPUT_LIMITS]
    limits.append(as_object(body.get("generationConfig")).get("maxOutputTokens"))
    return next((limit for limit in limits if isinstance(limit, int)), 0)


def _for_switch(said: str, request: ModelRequest, sent: Encoded) -> Remedy | None:
    for row in rules.SWITCHES:
        is_new = getattr(request.model.compat, row.name) != row.value
        if is_new and row.sent in sent.body and re.search(row.evidence, said):
            remedy = Remedy(SWITCH, row.name, row.value)
            fields = {"model": str(request.model.ref), "switch": remedy.as_setting}
            return Remedy(SWITCH, row.name, row.value, advice=Notice("switch_corrected", fields))
    return None


def _for_refused_level(said: str, request: ModelRequest, sent: Encoded) -> Remedy | None:
    word, model = (sent.thinking_level or "").lower(), request.model
    is_named = word and re.search(rf"effort|[\"'`]{re.escape(word)}\\?[\"'`]", said)
    must_think = request.thinking == "off" and re.search(_MUST_THINK, said)
    is_refused = must_think or (is_named and re.search(rules.BAD_VALUE, said))
    if not is_refused or supported_levels(model) == (request.thinking,):
        return None
    advice = Notice("level_refused", {"model": str(model.ref), "level": request.thinking})
    return Remedy(LEVEL, request.thinking, advice=advice)


def _for_refused_field(
    said: str, request: ModelRequest, sent: Encoded, body: Json
) -> Remedy | None:
    for row in rules.OPTIONAL_FIELDS:
        is_named = _names(row.path, said) and re.search(row.only_if, said)
        is_meant = is_named or (row.hint and re.search(row.hint, said))
        if is_meant and _can_leave_out(row.path, request, sent, body):
            return _omit(request, row.path, row.keep_s)
    return None


def _for_field_outside_plan(refusal: Refusal, request: ModelRequest, body: Json) -> Remedy | None:
    """ChatGPT's backends name any field that a plan does not cover."""
    name = as_text(refusal.error.get("param"))
    is_optional = name in body.keys() - remedies.ESSENTIAL_FIELDS
    return (
        _omit(request, name) if is_optional and "_unsupported_capability" in refusal.said else None
    )


def _can_leave_out(path: str, request: ModelRequest, sent: Encoded, body: Json) -> bool:
    if path != "cache_control":
        return bool(without(body, path) != body)
    # On Anthropic's host the fault would be ama's own, and going without the cache costs far more.
    return b'"cache_control":' in sent.body and request.model.host != _OFFICIAL_ANTHROPIC


def _names(path: str, said: str) -> bool:
    """Whether the server names the field. An everyday word counts only where it is a name."""
    path = path.lower()
    name = path.rpartition(".")[2]
    if "_" in name:
        return name in said
    if re.search(r"(messages|input)[.\[]\d", said):
        return False  # It is about a part of the history.
    if name != path:
        return bool(re.search(rf"\.{name}\b|[\"'`]{name}\\?[\"'`]", said))
    lead = r"(?:[\"'`]|(?:parameter|field|argument|property|supplied|参数)s?[:：]? ?)"
    return bool(re.search(rf"{lead}{name}(?![a-z_ ]|\.\w)|{lead}{name} is|(?<![\w.]){name}:", said))


def _for_refused_beta(said: str, request: ModelRequest, sent: Encoded) -> Remedy | None:
    betas = remedies.betas_in(sent.headers)
    if named := next((beta for beta in betas if beta.lower() in said), None):
        return _omit(request, f"{remedies.BETA_HEADER}: {named}")
    if betas and re.search(r"beta flag|anthropic.beta", said):
        return _omit(request, remedies.BETA_HEADER)
    return None


def _omit(request: ModelRequest, name: str, keep_s: float = MONTH_S) -> Remedy:
    advice = Notice("field_refused", {"model": str(request.model.ref), "field": name})
    return Remedy(OMIT, name, keep_s=keep_s, advice=advice)


def _for_refused_thinking(said: str, request: ModelRequest) -> Remedy | None:
    replies = [message for message in request.messages if isinstance(message, AssistantMessage)]
    if not re.search(_REFUSED_THINKING, said) or not any(map(_is_signed, replies)):
        return None
    can_ask_server = (
        request.model.host == _OFFICIAL_ANTHROPIC
        and request.thinking != "off"
        and not remedies.subjects(request, remedies.DROP_UNBOUND_THINKING)
    )
    if _UNBOUND in said and can_ask_server:
        advice = Notice("thinking_dropped")
        return Remedy(remedies.DROP_UNBOUND_THINKING, per_session=True, advice=advice)
    newest_ms = max(reply.timestamp for reply in replies)
    advice = Notice("thinking_refused")
    return Remedy(remedies.FORGET_THINKING, str(newest_ms), per_session=True, advice=advice)


def _is_signed(reply: AssistantMessage) -> bool:
    for block in reply.content:
        if isinstance(block, Thinking):
            if block.thinking_signature:
                return True
        elif block.text_signature if isinstance(block, Text) else block.thought_signature:
            return True
    return False
