"""The port for running a model's script."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

ScriptFunction = Callable[[Sequence[Any], Mapping[str, Any]], Awaitable[Any]]
"""Takes a call's arguments, by position and by name, and returns a value. All are plain JSON.
A ToolError is raised in the script."""


@dataclass(eq=False, repr=False)
class ScriptOutput:
    """What a script has given so far. The caller holds it, so it survives a cancel."""

    text: str = ""
    """What it printed, then what it returned."""
    error: str = ""


class ScriptRunner(Protocol):
    async def __call__(
        self, script: str, functions: Mapping[str, ScriptFunction], output: ScriptOutput
    ) -> None:
        """Run Python that can reach nothing but `functions`, in bounded CPU time and memory.

        However it ends, also by a cancel, its unfinished calls have been cancelled by then.
        """
