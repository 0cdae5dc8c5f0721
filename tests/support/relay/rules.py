"""Rules that several vendors share. Each protocol module holds its own rules and its wording."""

import re
from collections.abc import Collection
from types import ModuleType
from typing import Any

from tests.support.relay import vendors
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.rejection import Rejection, require
from tests.support.relay.request import Block, Request

MAX_BREAKPOINTS = 4
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def check(request: Request, behaviour: Behaviour, protocol: ModuleType) -> None:
    if behaviour.unknown_fields:
        _check_fields(request.body, behaviour.unknown_fields)
    require(request.messages, "At least one message is required.")
    _check_tools(request.tools)
    _check_ids(request.calls, behaviour.call_id_pattern or protocol.CALL_ID, protocol)
    _check_pairs(request, protocol)
    _check_markers(request.blocks)
    if not behaviour.changes_effort and any(block.kind == "effort" for block in request.blocks):
        raise Rejection(protocol.EFFORT_CHANGE)
    protocol.check(request, behaviour)
    vendors.check(request)
    limit = behaviour.window_tokens
    if limit is not None and (tokens := request.prompt_tokens) > limit:
        message = protocol.OVERFLOW.format(tokens=tokens, limit=limit)
        raise Rejection(message, code="context_length_exceeded")


def _check_fields(value: Any, unknown: Collection[str]) -> None:
    if isinstance(value, dict):
        for name in unknown:
            require(name not in value, f'unknown field "{name}"', "unknown_parameter")
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _check_fields(item, unknown)


def _check_tools(names: list[str]) -> None:
    require(len(set(names)) == len(names), "tools: Tool names must be unique.")
    for name in names:
        require(TOOL_NAME.fullmatch(name), f"Tool name {name!r} must match {TOOL_NAME.pattern}")


def _check_ids(calls: list[Block], pattern: str, protocol: ModuleType) -> None:
    seen: set[str] = set()
    for call in calls:
        require(re.fullmatch(pattern, call.id), f"Tool call id {call.id!r} must match ^{pattern}$")
        require(call.id not in seen, protocol.DUPLICATE_ID.format(id=call.id))
        if call.id:
            seen.add(call.id)


def _check_pairs(request: Request, protocol: ModuleType) -> None:
    """Each call gets one result, in the next message and ahead of anything else there."""
    waiting: list[str] = []

    def require_all_answered() -> None:
        if waiting:
            raise Rejection(protocol.ORPHAN_CALL.format(id=", ".join(waiting)))

    for role, blocks in request.messages:
        if role == "assistant":
            require_all_answered()
            waiting = [block.id or block.name for block in blocks if block.kind == "call"]
            continue
        for block in blocks:
            if block.kind == "result":
                call = block.id or block.name
                require(call in waiting, protocol.ORPHAN_RESULT.format(id=call))
                waiting.remove(call)
            elif protocol.RESULTS_COME_FIRST:
                require_all_answered()
    require_all_answered()


def _check_markers(blocks: list[Block]) -> None:
    marked = [block for block in blocks if block.ttl]
    require(
        len(marked) <= MAX_BREAKPOINTS,
        f"A maximum of 4 blocks with cache_control may be provided. Found {len(marked)}.",
    )
    short_seen = False
    for block in marked:
        require(block.ttl in ("5m", "1h"), "cache_control.ttl: Input should be '5m' or '1h'")
        require(block.kind != "thinking", "thinking.cache_control: Extra inputs are not permitted")
        require(
            block.kind != "text" or block.text, "cache_control cannot be set for empty text blocks"
        )
        require(
            not (short_seen and block.ttl == "1h"),
            "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
        )
        short_seen |= block.ttl == "5m"
