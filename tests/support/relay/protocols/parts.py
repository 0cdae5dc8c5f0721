"""Shapes that several protocols have in common."""

import json
from typing import Any

from tests.support.relay.answer import Answer
from tests.support.relay.request import Block, compact

_OPENAI_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


def as_parts(content: Any, kind: str = "text") -> list[Any]:
    """A string is shorthand for one text part."""
    return [{"type": kind, "text": content}] if isinstance(content, str) else content or []


def marker(part: dict[str, Any]) -> str | None:
    control = part.get("cache_control")
    return control.get("ttl", "5m") if control else None


def tool_block(definition: dict[str, Any], ttl: str | None = None) -> Block:
    rest = {key: value for key, value in definition.items() if key not in ("name", "cache_control")}
    return Block("tool", compact(rest), definition["name"], ttl=ttl)


def result_block(
    call_id: str, inner: list[Block], ttl: str | None, is_error: bool = False
) -> Block:
    return Block(
        "result",
        "\n".join(block.text for block in inner if block.kind == "text"),
        id=call_id,
        ttl=ttl or next((block.ttl for block in inner if block.ttl), None),
        is_error=is_error,
        images=tuple(block.text for block in inner if block.kind == "image"),
    )


def settings(body: dict[str, Any], *names: str) -> str:
    return json.dumps({name: body[name] for name in names if name in body}, sort_keys=True)


def parsed_arguments(arguments: str) -> Any:
    """None if they were cut short, or scripted to be broken."""
    try:
        return json.loads(arguments)
    except ValueError:
        return None


def openai_error(status: int, message: str, code: str | None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else _OPENAI_TYPES.get(status, "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def openai_usage(answer: Answer, prompt: str, output: str) -> dict[str, Any]:
    usage = answer.bill.usage
    fields: dict[str, Any] = {
        f"{prompt}_tokens": usage.prompt,
        f"{output}_tokens": usage.output,
        "total_tokens": usage.prompt + usage.output,
        f"{output}_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
    if answer.shows_cache:
        written = {"cache_write_tokens": usage.cache_write} if usage.cache_write else {}
        if usage.write_1h and prompt == "input":
            split = {"ttl_30m_tokens": usage.write_5m, "ttl_12h_tokens": usage.write_1h}
            written["cache_write_tokens_details"] = split
        fields[f"{prompt}_tokens_details"] = {"cached_tokens": usage.cache_read, **written}
    return fields | answer.cost_field
