from collections.abc import Mapping
from typing import Any

from pydantic import Field

from ama.adapters.tools.arguments import ToolArguments, refuse_mask
from ama.adapters.tools.change import plan_change
from ama.adapters.tools.text_file import newline_of
from ama.adapters.tools.workspace import Workspace
from ama.application.ports.tools import PlannedCall


class Arguments(ToolArguments):
    path: str = Field(min_length=1)
    content: str


def plan(raw: Mapping[str, Any], workspace: Workspace) -> PlannedCall:
    arguments = Arguments.parse(raw)
    refuse_mask(arguments.content)

    def rewrite(old: str | None) -> str:
        if old and newline_of(old) == "\r\n":
            return arguments.content.replace("\r\n", "\n").replace("\n", "\r\n")
        return arguments.content

    return plan_change("write", workspace.resolve(arguments.path), rewrite, workspace)
