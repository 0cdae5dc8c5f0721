import re
from urllib.parse import quote

from ama.adapters.wire.encoder import (
    Encoded,
    endpoint,
    is_capped,
    merged,
    output_limit,
    with_model_headers,
    write_body,
)
from ama.adapters.wire.gemini.history import GeminiDialect, generation
from ama.adapters.wire.history import PieceMemo, lay_out
from ama.adapters.wire.payload import Json
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import budget_tokens

_TOP_LEVEL = {"generationConfig", "safetySettings", "toolConfig", "cachedContent", "serviceTier"}
_LEAST_PRO_BUDGET_TOKENS = 128


def encode(request: ModelRequest, memo: PieceMemo) -> Encoded:
    model, dialect = request.model, GeminiDialect(request)
    declarations = [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
        for t in request.tools
    ]
    thinking = _thinking(request)
    limit = {"maxOutputTokens": output_limit(request)}
    forbidden = declarations and request.forbid_tools
    system = {"parts": [{"text": request.system}]}
    fields = {
        "generationConfig": limit | ({"thinkingConfig": thinking} if thinking else {}),
        "toolConfig": {"functionCallingConfig": {"mode": "NONE"}} if forbidden else None,
        "tools": [{"functionDeclarations": declarations}] if declarations else None,
        "systemInstruction": system if request.system.strip() else None,
    }
    sampling = _sampling(request)
    if is_capped(request):
        sampling = merged(sampling, {"generationConfig": limit})
    history = lay_out(memo.pieces(request.messages, dialect), dialect)
    body = write_body(request, fields, "contents", history, sampling)
    name = quote(model.id.removeprefix("models/"), errors="replace")
    url = endpoint(model, f"/models/{name}:streamGenerateContent", "alt=sse")
    return Encoded(url, with_model_headers(model, {}), body, thinking.get("thinkingLevel"))


def _sampling(request: ModelRequest) -> Json:
    """Parameters such as `temperature` belong in `generationConfig`."""
    params = request.model.sampling_params
    loose = {name: value for name, value in params.items() if name not in _TOP_LEVEL}
    return merged({"generationConfig": loose}, {k: params[k] for k in params if k in _TOP_LEVEL})


def _thinking(request: ModelRequest) -> Json:
    model, level = request.model, request.thinking
    if not model.reasoning:
        return {}
    mapped = model.thinking_map.get(level)
    shown = {} if level == "off" else {"includeThoughts": True}
    if isinstance(mapped, str):
        return shown | {"thinkingLevel": mapped.upper()}
    if mapped is None and (generation(model.id) or 0) >= 3:
        return shown | {"thinkingLevel": _unmapped_level(model.id, level)}
    if mapped is None and level == "off" and generation(model.id) and "-pro" in model.id:
        return {"thinkingBudget": _LEAST_PRO_BUDGET_TOKENS}
    return shown | {"thinkingBudget": budget_tokens(model, level)}


def _unmapped_level(model_id: str, level: str) -> str:
    """These models cannot stop thinking, and only some Flash models go below LOW."""
    if level in ("off", "minimal"):
        return "MINIMAL" if re.search(r"gemini-3(\.[1-6])?-flash", model_id) else "LOW"
    return "HIGH" if level == "xhigh" else level.upper()
