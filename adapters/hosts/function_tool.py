"""A typed Python function as a tool."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, create_model
from pydantic_core import to_json

from ama.adapters.hosts.parameters import UNUSABLE_TYPE, Parameters
from ama.adapters.hosts.threads import run_in_thread
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Image, Text, ToolSpec
from ama.domain.errors import UsageError
from ama.domain.permissions.action import Access, Action, Preview
from ama.domain.phrase import phrase
from ama.domain.text import well_formed

_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"  # What every vendor takes.


class FunctionTool:
    """Offers a function to the model, with its signature as the parameters."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        description: str | None = None,
        needs_approval: bool = False,
    ) -> None:
        name = name or str(getattr(function, "__name__", ""))
        if not re.fullmatch(_NAME, name):
            raise UsageError(
                phrase(
                    "{name!r} cannot name a tool. Give it one of up to 64 letters, digits, _ and "
                    "-: ama.tool(function, name=...).",
                    name=name or function,
                )
            )
        try:
            signature = inspect.signature(function, eval_str=True)
            self._parameters = Parameters(_model_of(name, signature), refuse_unknown=True)
        except UNUSABLE_TYPE as error:
            reason = str(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(
                phrase(
                    "The tool '{name}' needs named parameters whose types fit JSON: {reason}",
                    name=name,
                    reason=reason,
                )
            ) from error
        self._function = function
        self._names = list(signature.parameters)
        description = description or inspect.getdoc(function) or name
        self.spec = ToolSpec(name, description, self._parameters.schema)
        self.access: Access = "execute" if needs_approval else "read"

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        values = (value for _, value in self._parameters.parse(arguments))
        named = dict(zip(self._names, values, strict=True))

        async def run(context: ToolContext) -> ToolOutput:
            return ToolOutput((_block_of(await run_in_thread(self._function, **named)),))

        def preview() -> Preview:
            return Preview("text", tuple(f"{name}: {value!r}" for name, value in named.items()))

        return PlannedCall(Action(self.spec.name, self.access), run, preview)


def _model_of(name: str, signature: inspect.Signature) -> type:
    fields: dict[str, Any] = {}
    for position, each in enumerate(signature.parameters.values()):
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise TypeError(phrase("{parameter} is not passed by name", parameter=str(each)))
        kind: Any = Any if each.annotation is each.empty else each.annotation
        default = ... if each.default is each.empty else each.default
        # By alias, since a parameter may be called `json`, `copy` or `_id`, and a field may not.
        fields[f"field_{position}"] = (Annotated[kind, Field(alias=each.name)], default)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _block_of(result: object) -> Text | Image:
    if isinstance(result, Image):
        return result
    if isinstance(result, str):
        return Text(well_formed(result))
    return Text(to_json(result, fallback=str).decode())
