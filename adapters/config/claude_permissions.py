"""Reading a `permissions` block that was pasted from Claude Code's settings."""

from typing import Any

from ama.domain.errors import ConfigError
from ama.domain.globs import escape
from ama.domain.phrase import phrase

_MODES = {
    "default": "default",
    "acceptEdits": "auto-edit",
    "plan": "plan",
    "auto": "auto",
    "dontAsk": "allowlist",
    "bypassPermissions": "full-auto",
}
_RULE_LISTS = ("allow", "ask", "deny")
# Rules for what ama does not have: these tools, and sub-agents with names.
_NOT_HERE = ("WebFetch(", "WebSearch(", "NotebookEdit(", "SlashCommand(", "Task(", "Agent(")


def with_pasted_permissions(config: dict[str, Any], source: object) -> dict[str, Any]:
    """The config with its `permissions` merged into `permission`, which is checked afterwards."""
    config = dict(config)
    pasted, own = config.pop("permissions"), config.get("permission", {})
    if not (isinstance(pasted, dict) and isinstance(own, dict)):
        raise ConfigError(
            phrase("{source}: permission and permissions should each be an object.", source=source)
        )
    pasted = dict(pasted)
    rules = {name: _texts(pasted, name, source) for name in _RULE_LISTS}
    for folder in _texts(pasted, "additionalDirectories", source):
        rules["allow"].append(f"read({escape(folder.rstrip('/'))}/**)")
    if mode := pasted.pop("defaultMode", None):
        pasted["mode"] = _MODES.get(str(mode), mode)
    merged = pasted | own
    for name, found in rules.items():
        if found and isinstance(before := own.get(name, []), list):
            merged[name] = before + [rule for rule in found if not rule.startswith(_NOT_HERE)]
    return config | {"permission": merged}


def _texts(block: dict[str, Any], name: str, source: object) -> list[str]:
    """Takes a list out of the block."""
    found = block.pop(name, [])
    if not (isinstance(found, list) and all(isinstance(each, str) for each in found)):
        raise ConfigError(
            phrase(
                "{source}: permissions.{name} should be a list of strings.",
                source=source,
                name=name,
            )
        )
    return list(found)
