"""Changing the thinking level inside the history, which keeps the cached prefix."""

from collections.abc import Callable
from dataclasses import replace

from ama.adapters.wire.history import Piece
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.model import ThinkingLevel, changes_level_in_history, supported_levels
from ama.domain.models.request import ModelRequest


def with_level_changes(
    request: ModelRequest, item_for: Callable[[ModelRequest], Json]
) -> tuple[ModelRequest, dict[int, Piece]]:
    """The request at its conversation's first level, and the items that change it, by position.

    An item stands before each reply that is not at the first level, and before the one that
    returns to it. That is right whether a server applies it to one reply or to all that follow.
    """
    model = request.model
    if not changes_level_in_history(model, request.thinking):
        return request, {}
    usable = set(supported_levels(model)) - {"off"}
    levels: list[tuple[int, ThinkingLevel]] = []
    for position, reply in enumerate(request.messages):
        if isinstance(reply, AssistantMessage):
            level = reply.thinking_level
            if level and level in usable and (reply.model, reply.api) == (model.id, model.api):
                levels.append((position, level))
            else:  # The cache was lost here, so the levels start afresh.
                levels.clear()
    levels.append((len(request.messages), request.thinking))
    first = before = levels[0][1]
    items, pieces = {}, dict[ThinkingLevel, Piece]()
    for position, level in levels:
        if level != first or level != before:
            if level not in pieces:
                pieces[level] = Piece("effort", dump(item_for(replace(request, thinking=level))))
            items[position] = pieces[level]
        before = level
    return replace(request, thinking=first), items
