from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from ama.application.agent.options import SessionOptions
from ama.application.ports.tools import Tool
from ama.domain.conversation.messages import ToolSpec
from ama.domain.errors import ToolError, UsageError
from ama.domain.settings import ToolSettings

_PRESETS = {
    "minimal": ("read", "write", "edit", "bash"),
    "default": ("read", "write", "edit", "bash", "grep", "glob", "task"),
}


def _configured(settings: ToolSettings) -> set[str]:
    plain = {name for name in settings.default if not name.startswith(("+", "-"))}
    added = {name[1:] for name in settings.default if name.startswith("+")}
    removed = {name[1:] for name in settings.default if name.startswith("-")}
    return ((plain or set(_PRESETS[settings.preset])) | added) - removed


class Toolbox:
    """The tools that a session knows, and which of them may be called now."""

    def __init__(
        self, built_in: Mapping[str, Tool], options: SessionOptions, settings: ToolSettings
    ) -> None:
        self._built_in = built_in
        self._added = options.extensions.tools
        self._disabled = set(settings.disabled)
        self._require_known((*(options.tools or ()), *options.exclude_tools))
        wanted = _configured(settings) if options.tools is None else set(options.tools)
        # Kept as what is off, so that a tool which a host adds later is on.
        self.switched_off = (set(built_in) - wanted - set(self._added)) | set(options.exclude_tools)

    @property
    def known(self) -> dict[str, Tool]:
        return {**self._built_in, **self._added}

    @property
    def active(self) -> dict[str, Tool]:
        off = self.switched_off | self._disabled
        return {name: tool for name, tool in self.known.items() if name not in off}

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.active.values()]

    def activate_only(self, names: Iterable[str]) -> None:
        wanted = set(names)
        self._require_known(wanted)
        self.switched_off = set(self.known) - wanted

    def for_call(self, name: str) -> Tool:
        active = self.active
        if name in active:
            return active[name]
        problem = "is switched off here" if name in self.known else "does not exist"
        raise ToolError(f"The tool '{name}' {problem}. Available: {', '.join(active) or 'none'}.")

    def _require_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.known:
                choices = get_close_matches(name, self.known) or self.known
                raise UsageError(f"There is no tool '{name}'. Use {', '.join(choices)}.")
