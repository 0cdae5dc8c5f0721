"""Which tools a session has, and which of them are switched on."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Self

from ama.application.ports.tools import Tool, ToolSource
from ama.application.session.options import SessionOptions
from ama.domain.conversation.messages import ToolSpec
from ama.domain.errors import ConfigError, ToolError, UsageError
from ama.domain.phrase import joined, phrase, with_commas
from ama.domain.settings import ToolSettings
from ama.domain.value import component

_PATCH = "apply_patch"
_NOT_IN_EVERY_SESSION = ("mcp", "codemode")
_PRESETS = {
    "minimal": ("read", "write", "edit", _PATCH, "bash"),
    "default": ("read", "write", "edit", _PATCH, "bash", "grep", "glob", "task"),
}


@component
class HostTools:
    """The source of the functions that a host or an SDK user adds, also while a session runs."""

    _tools: Mapping[str, Tool]

    def tools(self) -> Mapping[str, Tool]:
        return self._tools

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        """Functions need no clean-up."""


class Toolbox:
    """The tools that a session knows, and which of them may be called now."""

    def __init__(
        self,
        built_in: ToolSource,
        mcp: ToolSource | None,
        task: Tool,
        options: SessionOptions,
        settings: ToolSettings,
        codemode: Callable[[], Tool | None],
        always_codemode: bool,
    ) -> None:
        """`codemode` makes that tool, or gives None where it cannot be used."""
        host = HostTools(options.extensions.tools)
        self.sources: tuple[ToolSource, ...] = (built_in, mcp, host) if mcp else (built_in, host)
        """Of two tools with one name, the later source's is used."""
        self._own = {task.spec.name: task}
        self._mcp = mcp
        self._disabled = set(settings.disabled)
        _require_known((*(options.tools or ()), *options.exclude_tools), self.known)
        require_known_in_config(settings, self.known)
        wanted = _configured(settings, host) if options.tools is None else set(options.tools)
        if _PATCH in (options.tools or ()) and not {"edit", "write"} <= wanted:
            raise UsageError(
                phrase("{patch} needs the tools edit and write. Add them.", patch=_PATCH)
            )
        has_mcp = mcp and "mcp" in wanted - {*self._disabled, *options.exclude_tools}
        # A list of tools is complete, except that the SDK lists `mcp` for its own servers.
        is_implied = has_mcp and (options.tools is None or options.mcp_servers)
        if (is_implied or (always_codemode and wanted)) and "-codemode" not in settings.default:
            wanted.add("codemode")
        if "codemode" in wanted and (scripts := codemode()):
            self._own["codemode"] = scripts
        elif "codemode" in (options.tools or ()) or (always_codemode and wanted & {"codemode"}):
            raise UsageError(
                phrase("codemode is off in the config, or pydantic-monty is not installed.")
            )
        # Kept as what is off, so that a tool which a host adds later is on.
        self.switched_off = (set(self.known) - wanted) | set(options.exclude_tools)

    @property
    def known(self) -> dict[str, Tool]:
        tools = {name: tool for source in self.sources for name, tool in source.tools().items()}
        return tools | {name: tool for name, tool in self._own.items() if name not in tools}

    @property
    def active(self) -> dict[str, Tool]:
        off = self.switched_off | self._disabled
        if off & {"edit", "write"}:
            off.add(_PATCH)  # It does the work of both.
        if self._mcp and "mcp" in off:
            off |= set(self._mcp.tools())  # Its direct tools go with it.
        return {name: tool for name, tool in self.known.items() if name not in off}

    def specs_for(self, model_id: str, offered: Iterable[ToolSpec]) -> list[ToolSpec]:
        """The tools to tell a model of. A tool that was offered stays, so that the cache holds."""
        writes_patches = re.search(r"(?i)(?<![a-z])(gpt-|codex)", model_id)
        hides_patch = not writes_patches and all(spec.name != _PATCH for spec in offered)
        return [t.spec for name, t in self.active.items() if not (hides_patch and name == _PATCH)]

    def activate_only(self, names: Iterable[str]) -> None:
        wanted = set(names)
        _require_known(wanted, self.known)
        self.switched_off = set(self.known) - wanted

    def for_call(self, name: str) -> Tool:
        active = self.active
        if name in active:
            return active[name]
        problem = "is switched off here" if name in self.known else "does not exist"
        raise ToolError(f"The tool '{name}' {problem}. Available: {', '.join(active) or 'none'}.")


def require_known_in_config(settings: ToolSettings, known: Collection[str]) -> None:
    _require_known(settings.disabled, known, "tools.disabled")
    _require_known((name.lstrip("+-") for name in settings.default), known, "tools.default")


def _require_known(
    names: Iterable[str], known: Collection[str], setting: str | None = None
) -> None:
    for name in names:
        if name not in known and name not in _NOT_IN_EVERY_SESSION:
            choices = get_close_matches(name.lower(), known, n=1) or known
            problem = phrase(
                "There is no tool '{name}'. Use {choices}.", name=name, choices=with_commas(choices)
            )
            raise ConfigError(joined((setting, problem), ": ")) if setting else UsageError(problem)


def _configured(settings: ToolSettings, host: ToolSource) -> set[str]:
    plain = {name for name in settings.default if not name.startswith(("+", "-"))}
    added = {name[1:] for name in settings.default if name.startswith("+")}
    removed = {name[1:] for name in settings.default if name.startswith("-")}
    mcp = () if plain else ("mcp",)
    return {*(plain or _PRESETS[settings.preset]), *added, *host.tools(), *mcp} - removed
