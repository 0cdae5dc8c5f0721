"""Declaring an MCP tool directly. One name or schema that a vendor refuses fails every request."""

import re
from collections.abc import Mapping
from typing import Any
from zlib import crc32

from ama.domain.conversation.messages import ToolSpec
from ama.domain.mcp.server import McpTool
from ama.domain.text import clip_middle

_MAX_NAME_CHARS = 64
_DESCRIPTION_CHARS = 2000
_MAX_DEPTH = 12
_MAX_REFERENCES = 200
"""References can multiply, so a small schema could expand without bound."""
_CHOICES = ("allOf", "anyOf", "oneOf")
_PLAIN_KEYWORDS = (
    *("type", "description", "enum", "const", "default", "format", "pattern"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
)


def declared(tool: McpTool) -> ToolSpec:
    root = _flat_root(tool)
    schema = {
        "type": "object",
        "properties": {_safe(name): part for name, part in root["properties"].items()},
    }
    if root["required"]:
        schema["required"] = [_safe(name) for name in root["required"]]
    name = f"mcp__{tool.server}__{tool.name}"
    is_ambiguous = "__" in f"{tool.server}_"  # `a__b/c` and `a/b__c`
    description = clip_middle(tool.description, _DESCRIPTION_CHARS) or tool.address
    return ToolSpec(
        _hashed(name, tool.address) if is_ambiguous else _safe(name), description, schema
    )


def original_arguments(tool: McpTool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a direct call, under the names that the server uses."""
    names = {_safe(name): name for name in _flat_root(tool)["properties"]}
    return {names.get(name, name): given for name, given in arguments.items()}


def _safe(name: str) -> str:
    is_safe = re.fullmatch(rf"[A-Za-z0-9_-]{{1,{_MAX_NAME_CHARS}}}", name)
    return name if is_safe else _hashed(name, name)


def _hashed(name: str, identity: str) -> str:
    suffix = f"_{crc32(identity.encode()):08x}"
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[: _MAX_NAME_CHARS - len(suffix)] + suffix


def _flat_root(tool: McpTool) -> dict[str, Any]:
    """The properties and required names, with those of any choices at the root merged in."""
    root = _Simplifier(tool.schema).simplified(tool.schema)
    properties: dict[str, Any] = {}
    for part in (*(part for kind in _CHOICES for part in root.get(kind, ())), root):
        properties |= part.get("properties", {})
    required = (
        name for part in (root, *root.get("allOf", ())) for name in part.get("required", ())
    )
    return {"properties": properties, "required": list(dict.fromkeys(required))}


class _Simplifier:
    """Copies a schema with references written out, and only the keywords that all vendors take."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root
        self._references_left = _MAX_REFERENCES

    def simplified(self, schema: Any, depth: int = 0, open_refs: tuple[str, ...] = ()) -> Any:
        if not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
            return {}
        if isinstance(ref := schema.get("$ref"), str):
            beside = {name: part for name, part in schema.items() if name != "$ref"}
            target = {} if ref in open_refs else self._target(ref)
            return self.simplified({**target, **beside}, depth, (*open_refs, ref))

        def inner(part: Any) -> Any:
            return self.simplified(part, depth + 1, open_refs)

        result = {name: schema[name] for name in _PLAIN_KEYWORDS if schema.get(name) is not None}
        if isinstance(properties := schema.get("properties"), Mapping):
            result["properties"] = {name: inner(part) for name, part in properties.items()}
            if isinstance(required := schema.get("required"), list):
                result["required"] = [name for name in properties if name in required]
        if isinstance(others := schema.get("additionalProperties"), Mapping):
            result["additionalProperties"] = inner(others)
        if "array" in str(result.get("type")):
            result["items"] = inner(schema.get("items"))
        for kind in _CHOICES:
            if isinstance(choices := schema.get(kind), list) and choices:
                result[kind] = list(map(inner, choices))
        return result

    def _target(self, ref: str) -> Mapping[str, Any]:
        self._references_left -= 1
        found: Any = self._root if ref.startswith("#") and self._references_left >= 0 else {}
        for step in ref.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            found = found.get(name) if isinstance(found, Mapping) else None
        return found if isinstance(found, Mapping) else {}
