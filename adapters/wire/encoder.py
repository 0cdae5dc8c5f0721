"""What the four encoders share."""

from typing import Any

from ama.adapters.wire.breakpoints import order_lifetimes
from ama.adapters.wire.payload import Json, dump, load
from ama.adapters.wire.remedies import omitted_fields
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.value import value

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ADAPTIVE_EFFORTS = {"off": "none", "minimal": "low"}
"""These models have no minimal effort, and may think unless they are told not to."""


@value
class Encoded:
    """A request that is ready to send, but for its key."""

    url: str
    headers: dict[str, str]
    """Named in lower case."""
    body: bytes
    thinking_level: str | None = None
    """The level in the provider's own word."""


def endpoint(model: Model, path: str, query: str = "") -> str:
    base, _, own_query = model.base_url.partition("?")
    query = "&".join(filter(None, (own_query, query)))
    # People paste the whole address from a vendor's example.
    return base.rstrip("/").removesuffix(path) + path + (f"?{query}" if query else "")


def with_model_headers(model: Model, headers: dict[str, str]) -> dict[str, str]:
    usual = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    return usual | headers | {name.lower(): text for name, text in model.headers.items()}


def output_limit(request: ModelRequest, least: int = 1) -> int:
    return least if request.purpose == "warm" else max(least, request.output_limit)


def is_capped(request: ModelRequest) -> bool:
    """Whether the request has its own output limit, which no sampling parameter may lift."""
    return request.purpose == "warm" or request.max_tokens is not None


def effort(request: ModelRequest) -> str | None:
    """The provider's word for the level. For most models, `off` has none."""
    if not request.model.reasoning:
        return None
    mapped = request.model.thinking_map.get(request.thinking)
    if isinstance(mapped, str):
        return mapped
    if request.model.compat.adaptive_thinking:
        return _ADAPTIVE_EFFORTS.get(request.thinking, request.thinking)
    return None if request.thinking == "off" else request.thinking


def merged(base: Json, extra: Any) -> Json:
    result = dict(base)
    for name, new in extra.items():
        both_objects = isinstance(new, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], new) if both_objects else new
    return result


def without(whole: Any, path: str) -> Any:
    """A copy that lacks the field at a dotted path. A list stands for each of its items."""
    if isinstance(whole, list):
        return [without(item, path) for item in whole]
    name, _, rest = path.partition(".")
    if not isinstance(whole, dict) or name not in whole:
        return whole
    if rest and (inner := without(whole[name], rest)) != {}:
        return whole | {name: inner}
    return {key: item for key, item in whole.items() if key != name}


def write_body(
    request: ModelRequest,
    fields: Json,
    history_field: str,
    history: list[bytes],
    sampling: Json | None = None,
) -> bytes:
    """The request's JSON. Fields that are None, or that the server refused, are left out."""
    whole = merged(fields, request.model.sampling_params if sampling is None else sampling)
    if is_capped(request):
        whole |= {name: fields[name] for name in OUTPUT_LIMITS if name in fields}
    for path in (*omitted_fields(request), history_field):
        whole = without(whole, path)
    head = dump({name: item for name, item in whole.items() if item is not None})[:-1]
    key = b'%s"%s":' % (b"," if len(head) > 1 else b"", history_field.encode())
    body = b"".join((head, key, *history, b"}"))
    if request.edit_payload is None:
        return body
    payload = load(body)
    edited = request.edit_payload(payload)
    return dump(order_lifetimes(payload if edited is None else edited))
