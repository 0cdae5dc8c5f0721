"""Remedies: changes to a refused request. This module picks one, and encoders apply it."""

import re

from ama.adapters.wire.failures import Refusal
from ama.domain.conversation.messages import AssistantMessage, SystemMessage, Text, Thinking
from ama.domain.models.failure import Remedy
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice

OMIT_FIELDS = "omit_fields"
"""Subject: the names, joined by commas."""
DROP_UNBOUND_THINKING = "drop_unbound_thinking"
FORGET_THINKING = "forget_thinking"
"""Subject: the timestamp of the newest reply to send without thinking. Later replies keep theirs,
so the prefix holds from then on."""
SYSTEM_AS_USER = "system_as_user"
INSTRUCTIONS_AS_MESSAGE = "instructions_as_message"
_OFFICIAL_ANTHROPIC = "api.anthropic.com"
_SWITCH_FOR_FIELD = {
    "prompt_cache_key": '"sendPromptCacheKey": false',
    "prompt_cache_retention": '"supportsLongCacheRetention": false',
    "prompt_cache_options": '"supportsExplicitPromptCacheMode": false, "supportsPrewarm": false',
    "cache_control": '"sendCacheControl": false',
}
_UNBOUND = "bound to a different conversation"
_REFUSED_THINKING = (
    rf"{_UNBOUND}|block_binding|thinking-binding|thought.?signature|encrypted.content"
    r"|signature.{0,40}thinking|thinking.{0,40}signature|thinking.{0,80}cannot be modified"
    r"|item with id .rs_|required .?reasoning.? item|of type .reasoning."
)


def subjects(request: ModelRequest, kind: str) -> list[str]:
    """The subjects of the request's remedies of this kind; empty if it has none."""
    return [remedy.subject for remedy in request.remedies if remedy.kind == kind]


def omitted_fields(request: ModelRequest) -> set[str]:
    refused = (name for names in subjects(request, OMIT_FIELDS) for name in names.split(","))
    return {*request.model.compat.omit_fields, *refused}


def forgotten_until_ms(request: ModelRequest) -> int:
    times = (int(time) for time in subjects(request, FORGET_THINKING) if time.isdecimal())
    return max(times, default=-1)


def attach_remedy(failure: Refusal, request: ModelRequest, sent: bytes) -> None:
    """Give `failure` its remedy, or better advice, where there is any."""
    said = failure.evidence
    remedy = (
        _for_refused_field(said, request, sent)
        or _for_refused_thinking(said, request)
        or _for_refused_system_role(said, request)
    )
    if remedy not in request.remedies:
        failure.remedy = remedy
    model = request.model
    tools_with_reasoning = re.search(r"tools.{0,80}reasoning|reasoning.{0,80}tools", said)
    if model.api == "openai-completions" and request.tools and tools_with_reasoning:
        failure.message += (
            " This model takes tools with reasoning only over Responses: "
            f"use {model.provider}/{model.id}@responses, or --thinking off."
        )


def _for_refused_field(said: str, request: ModelRequest, sent: bytes) -> Remedy | None:
    model = request.model
    named = [
        name
        for name in _SWITCH_FOR_FIELD
        if name in said
        and f'"{name}":'.encode() in sent
        # There the fault would be ama's own, and going without the cache costs far more.
        and (name, model.host) != ("cache_control", _OFFICIAL_ANTHROPIC)
    ]
    if not named:
        return None
    switches = dict(_SWITCH_FOR_FIELD)
    if model.api == "openai-completions":
        switches["cache_control"] = '"cacheControlFormat": "none"'
    advice = Notice(
        "cache_fields_refused",
        {
            "model": str(model.ref),
            "provider": model.provider,
            "fields": named,
            "switches": [switches[name] for name in named],
        },
    )
    return Remedy(OMIT_FIELDS, ",".join(named), advice=advice)


def _for_refused_thinking(said: str, request: ModelRequest) -> Remedy | None:
    replies = [message for message in request.messages if isinstance(message, AssistantMessage)]
    if not re.search(_REFUSED_THINKING, said) or not any(map(_is_signed, replies)):
        return None
    can_ask_server = (
        request.model.host == _OFFICIAL_ANTHROPIC
        and request.thinking != "off"
        and not subjects(request, DROP_UNBOUND_THINKING)
    )
    if _UNBOUND in said and can_ask_server:
        advice = Notice("thinking_dropped")
        return Remedy(DROP_UNBOUND_THINKING, per_session=True, advice=advice)
    newest_ms = max(reply.timestamp for reply in replies)
    advice = Notice("thinking_refused")
    return Remedy(FORGET_THINKING, str(newest_ms), per_session=True, advice=advice)


def _is_signed(reply: AssistantMessage) -> bool:
    for block in reply.content:
        if isinstance(block, Thinking):
            return True
        if block.text_signature if isinstance(block, Text) else block.thought_signature:
            return True
    return False


def _for_refused_system_role(said: str, request: ModelRequest) -> Remedy | None:
    model = request.model
    if (
        model.compat.supports_mid_convo_system_messages
        and any(isinstance(message, SystemMessage) for message in request.messages)
        and re.search(r"role.{0,40}system|system.{0,20}(role|message)", said)
    ):
        advice = Notice(
            "system_message_refused", {"model": str(model.ref), "provider": model.provider}
        )
        return Remedy(SYSTEM_AS_USER, advice=advice)
    return None
