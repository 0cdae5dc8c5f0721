"""Where `cache_control` goes, on Messages and on Chat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ama.adapters.wire.history import Piece
from ama.adapters.wire.payload import Json, as_object, dump
from ama.adapters.wire.remedies import omitted_fields
from ama.domain.conversation.messages import ToolResultMessage
from ama.domain.models.request import ModelRequest


def place(
    request: ModelRequest, pieces: list[Piece], *, wanted: bool
) -> tuple[Json, Json, list[Piece]]:
    """The fields to add to the system prompt and to the last tool, and the marked history.

    Markers go first to the history's end, then to the system prompt, the tools and the previous
    request's end. A marker looks back only 20 blocks, so after a long step the last of these is
    the one that finds the cache. Where history has been pruned, its end takes the tools' marker.
    """
    compat = request.model.compat
    if not wanted or request.retention == "none" or "cache_control" in omitted_fields(request):
        return {}, {}, pieces
    long = request.uses_long_retention
    marker = {"cache_control": {"type": "ephemeral"} | ({"ttl": "1h"} if long else {})}

    last = _markable_before(pieces, len(pieces))
    replies = (i for i in range((last or 0) - 1, -1, -1) if pieces[i].role == "assistant")
    pruned = _positions_of(request.pruned_through, request)
    marks_tools = request.tools and compat.supports_cache_control_on_tools and not pruned
    spots: list[int | str | None] = [
        last,
        "system" if request.system.strip() else None,
        "tools" if marks_tools else None,
        *(_markable_before(pieces, position + 1) for position in pruned),
        _markable_before(pieces, next(replies, 0)),
    ]
    chosen = [spot for spot in dict.fromkeys(spots) if spot is not None][
        : compat.max_cache_breakpoints
    ]
    marked = list(pieces)
    for spot in chosen:
        if isinstance(spot, int):
            # A view, so that a huge message is copied only once.
            json, at = memoryview(pieces[spot].json), pieces[spot].marker_at
            with_marker = b"".join((json[:at], b",", dump(marker)[1:-1], json[at:]))
            marked[spot] = replace(pieces[spot], json=with_marker)
    return marker if "system" in chosen else {}, marker if "tools" in chosen else {}, marked


def order_lifetimes(payload: Json) -> Json:
    """Make every marker 5m if a 1h one follows a 5m one, which servers refuse."""
    markers = [m for part in ("tools", "system", "messages") for m in _markers(payload.get(part))]
    is_long = [marker.get("ttl") == "1h" for marker in markers]
    if is_long != sorted(is_long, reverse=True):
        for marker in markers:
            marker.pop("ttl", None)
    return payload


def _positions_of(call_ids: Sequence[str], request: ModelRequest) -> list[int]:
    """Searched from the end, near which they are."""
    messages = request.messages
    found = (
        position
        for position in reversed(range(len(messages)))
        if isinstance(message := messages[position], ToolResultMessage)
        and message.tool_call_id in call_ids
    )
    return sorted(islice(found, len(call_ids)))


def _markable_before(pieces: list[Piece], end: int) -> int | None:
    return next((i for i in range(end - 1, -1, -1) if pieces[i].marker_at), None)


def _markers(blocks: object) -> Iterator[Json]:
    for block in map(as_object, blocks if isinstance(blocks, list) else ()):
        yield from _markers(block.get("content"))
        if marker := as_object(block.get("cache_control")):
            yield marker
