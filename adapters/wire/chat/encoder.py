from ama.adapters.wire import breakpoints, openai
from ama.adapters.wire.chat.history import ChatDialect
from ama.adapters.wire.encoder import Encoded, effort, endpoint, output_limit, write_body
from ama.adapters.wire.history import Piece, PieceMemo, lay_out
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import ToolSpec
from ama.domain.models.model import Compat
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import budget_tokens


def encode(request: ModelRequest, memo: PieceMemo) -> Encoded:
    model, compat = request.model, request.model.compat
    dialect = ChatDialect(request)
    markable = compat.cache_control_format == "anthropic"
    on_system, on_tools, pieces = breakpoints.place(
        request, memo.pieces(request.messages, dialect), wanted=markable
    )
    if request.system.strip():
        text = request.system
        content = [{"type": "text", "text": text} | on_system] if markable else text
        system = dump({"role": openai.system_role(request), "content": content})
        pieces = [Piece("system", system), *pieces]
    tools = [_tool(tool, compat) for tool in request.tools]
    if tools:
        tools[-1] |= on_tools

    is_picky = model.reasoning or compat.max_tokens_field == "max_completion_tokens"
    fields: Json = {
        "model": model.id,
        "stream": True,
        "stream_options": {"include_usage": True} if compat.supports_usage_in_streaming else None,
        "store": False if compat.supports_store else None,
        compat.max_tokens_field: output_limit(request, openai.MIN_OUTPUT_TOKENS if is_picky else 1),
        **_thinking(request),
        **openai.cache_fields(request, has_ttl_option=False),
        "tools": tools or None,
        "tool_choice": "none" if tools and request.forbid_tools else None,
    }
    body = write_body(request, fields, "messages", lay_out(pieces, dialect))
    level = fields.get("reasoning_effort") or fields.get("reasoning", {}).get("effort")
    return Encoded(endpoint(model, "/chat/completions"), openai.headers(request), body, level)


def _tool(tool: ToolSpec, compat: Compat) -> Json:
    function: Json = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
    }
    if compat.supports_strict_tools and openai.is_strict(tool.parameters):
        function["strict"] = True
    return {"type": "function", "function": function}


def _thinking(request: ModelRequest) -> Json:
    model, compat = request.model, request.model.compat
    style, is_on = compat.thinking_format, request.thinking != "off"
    if not model.reasoning or style == "none":
        return {}
    if style == "openrouter":
        if isinstance(model.thinking_map.get(request.thinking), int) and is_on:
            return {"reasoning": {"max_tokens": budget_tokens(model, request.thinking)}}
        return {"reasoning": {"effort": effort(request) or "none"}}
    fields: Json = {}
    if style == "qwen":
        fields["enable_thinking"] = is_on
    elif style in ("deepseek", "zai"):
        fields["thinking"] = {"type": "enabled" if is_on else "disabled"}
    if compat.supports_reasoning_effort:
        fields["reasoning_effort"] = effort(request)
    # Qwen takes an effort or a budget, not both.
    has_effort = style == "qwen" and compat.supports_reasoning_effort
    if is_on and compat.thinking_token_budget_field and not has_effort:
        fields[compat.thinking_token_budget_field] = budget_tokens(model, request.thinking)
    return fields
