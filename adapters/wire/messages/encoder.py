from ama.adapters.wire import breakpoints, remedies
from ama.adapters.wire.encoder import (
    Encoded,
    effort,
    endpoint,
    output_limit,
    with_model_headers,
    write_body,
)
from ama.adapters.wire.history import PieceMemo, lay_out
from ama.adapters.wire.messages.history import MessagesDialect
from ama.adapters.wire.payload import Json
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import budget_tokens

API_VERSION = "2023-06-01"
MIN_BUDGET_TOKENS = 1024
_INTERLEAVED_BETA = "interleaved-thinking-2025-05-14"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


def encode(request: ModelRequest, memo: PieceMemo) -> Encoded:
    model, dialect = request.model, MessagesDialect(request)
    on_system, on_tools, pieces = breakpoints.place(
        request, memo.pieces(request.messages, dialect), wanted=model.compat.send_cache_control
    )
    tools: list[Json] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    if tools:
        tools[-1] |= on_tools
    system = [{"type": "text", "text": request.system} | on_system]
    thinking = _thinking(request)
    level = _effort(request) if thinking.get("type") == "adaptive" else None
    max_tokens = _max_tokens(request, thinking.get("budget_tokens", 0))
    fields = {
        "model": model.id,
        "max_tokens": max_tokens,
        "stream": True if max_tokens else None,
        "thinking": thinking or None,
        "output_config": {"effort": level} if level else None,
        "tool_choice": {"type": "none"} if tools and request.forbid_tools else None,
        "tools": tools or None,
        "system": system if request.system.strip() else None,
    }
    body = write_body(request, fields, "messages", lay_out(pieces, dialect))
    has_version = model.base_url.partition("?")[0].rstrip("/").endswith("/v1")
    url = endpoint(model, "/messages" if has_version else "/v1/messages")
    return Encoded(url, _headers(request, thinking), body, level)


def _thinking(request: ModelRequest) -> Json:
    model = request.model
    if not model.reasoning:
        return {}
    if request.thinking == "off":
        # Newer models think unless they are told not to.
        return {"type": "between_tools" if effort(request) == "between_tools" else "disabled"}
    thinking: Json = {"type": "adaptive", "display": "summarized"}
    if not model.compat.adaptive_thinking:
        budget = max(MIN_BUDGET_TOKENS, budget_tokens(model, request.thinking))
        thinking |= {"type": "enabled", "budget_tokens": budget}
    if remedies.subjects(request, remedies.DROP_UNBOUND_THINKING):
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    return thinking


def _effort(request: ModelRequest) -> str | None:
    word = effort(request)
    return "low" if word == "minimal" else word


def _max_tokens(request: ModelRequest, budget: int) -> int:
    if request.purpose == "warm" and request.model.compat.supports_prewarm and not budget:
        return 0
    limit = output_limit(request)
    if limit > budget:
        return limit
    # The budget counts against the limit and must stay as it is, so the answer's room goes on top.
    return max(budget + 1, min(budget + limit, request.model.max_tokens))


def _headers(request: ModelRequest, thinking: Json) -> dict[str, str]:
    headers = with_model_headers(request.model, {"anthropic-version": API_VERSION})
    interleaves = request.model.compat.send_interleaved_thinking_beta and request.tools
    betas = [
        headers.get("anthropic-beta"),
        _INTERLEAVED_BETA if interleaves and "budget_tokens" in thinking else None,
        _BINDING_BETA if "block_binding" in thinking else None,
    ]
    if any(betas):
        headers["anthropic-beta"] = ",".join(dict.fromkeys(filter(None, betas)))
    return headers
