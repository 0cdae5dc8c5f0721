from ama.adapters.wire import openai
from ama.adapters.wire.encoder import Encoded, effort, endpoint, output_limit, write_body
from ama.adapters.wire.history import PieceMemo, lay_out
from ama.adapters.wire.payload import Json
from ama.adapters.wire.responses.history import TOOL_NAMESPACE, ResponsesDialect
from ama.domain.models.request import ModelRequest


def encode(request: ModelRequest, memo: PieceMemo) -> Encoded:
    dialect = ResponsesDialect(request)
    history = lay_out(memo.pieces(request.messages, dialect), dialect)
    body = write_body(request, fields_of(request), "input", history)
    url = endpoint(request.model, "/responses")
    return Encoded(url, openai.headers(request), body, effort(request))


def fields_of(request: ModelRequest) -> Json:
    model, compat = request.model, request.model.compat
    stateless = compat.supports_store
    return {
        "model": model.id,
        "stream": True,
        "store": False if stateless else None,
        "include": ["reasoning.encrypted_content"] if stateless and model.reasoning else None,
        "max_output_tokens": output_limit(request, openai.MIN_OUTPUT_TOKENS),
        "reasoning": _reasoning(request),
        **_cache_fields(request),
        "tool_choice": "none" if request.tools and request.forbid_tools else None,
        "tools": _tools(request) or None,
        "instructions": request.system if request.system.strip() else None,
    }


def _reasoning(request: ModelRequest) -> Json | None:
    word = effort(request)
    if word is None:
        return None
    summarize = request.thinking != "off" and request.model.compat.supports_reasoning_summary
    return {"effort": word} | ({"summary": "auto"} if summarize else {})


def _cache_fields(request: ModelRequest) -> Json:
    fields = openai.cache_fields(request, has_ttl_option=True)
    if request.purpose == "warm" and request.model.compat.supports_prewarm:
        fields.setdefault("prompt_cache_options", {})["prewarm"] = True
    return fields


def _tools(request: ModelRequest) -> list[Json]:
    compat = request.model.compat
    tools: list[Json] = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            # Left out, it would mean strict.
            "strict": compat.supports_strict_tools and openai.is_strict(tool.parameters),
        }
        for tool in request.tools
    ]
    if not tools or not compat.tools_in_namespace:
        return tools
    about = "The agent's tools."
    return [{"type": "namespace", "name": TOOL_NAMESPACE, "description": about, "tools": tools}]
