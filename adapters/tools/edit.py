import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import Field

from ama.adapters.tools.arguments import ToolArguments, refuse_mask
from ama.adapters.tools.change import plan_change
from ama.adapters.tools.replace import replace
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall
from ama.domain.errors import ToolError


class Edit(ToolArguments):
    old_text: str = Field(min_length=1)
    new_text: str


class Arguments(ToolArguments):
    path: str = Field(min_length=1)
    edits: list[Edit] = Field(min_length=1)
    replace_all: bool = False


def plan(raw: Mapping[str, Any], workspace: Workspace) -> PlannedCall:
    arguments = Arguments.parse({**raw, "edits": _edits_in(raw)})
    edits = [(edit.old_text, edit.new_text) for edit in arguments.edits]
    for _, new in edits:
        refuse_mask(new)

    def rewrite(old: str | None) -> str:
        if old is None:
            raise ToolError(f"{arguments.path} does not exist. Use write to create it.")
        return replace(old, edits, everywhere=arguments.replace_all)

    return plan_change("edit", workspace.resolve(arguments.path), rewrite, workspace)


def _edits_in(raw: Mapping[str, Any]) -> Any:
    """Models also send the list as JSON text, or one edit with no list around it."""
    edits = raw.get("edits") or raw
    if isinstance(edits, str):
        with suppress(ValueError, RecursionError):
            edits = json.loads(edits)
    return [edits] if isinstance(edits, Mapping) else edits
