"""A project's .ama/config.json. It came with a clone, so it may narrow but never widen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ama.adapters.config import jsonc
from ama.adapters.config.file_format import listed
from ama.adapters.config.schema import CONFIG
from ama.application.ports.system import Warn
from ama.domain.phrase import phrase
from ama.domain.settings import PermissionSettings, ToolSettings

_FREE_KEYS = ("$schema", "version", "compaction", "ui")
_GUARDED_SECTIONS = ("permission", "tools", "codemode")
_STRICT_TO_LOOSE = ("plan", "allowlist", "default", "auto-edit", "auto", "full-auto")


def _narrows(path: str, value: object, below: Mapping[str, Any]) -> bool:
    if path == "permission.mode":
        current = below.get("mode", PermissionSettings().mode)
        if current == "auto":  # In the other modes, an allowed command would leave the sandbox.
            return value in ("plan", "auto")
        loosest = min(map(_STRICT_TO_LOOSE.index, (current, "auto-edit")))
        return value in _STRICT_TO_LOOSE[: loosest + 1]
    if path == "tools.preset":
        return value in ("minimal", below.get("preset", ToolSettings().preset))
    if path == "codemode.mode":
        return value == "off"
    return path in ("permission.ask", "permission.deny", "tools.disabled")


def project_values(path: Path, below: Mapping[str, Any], warn: Warn) -> dict[str, Any]:
    """What the file may set, given the layers below it."""
    written = jsonc.read(path)
    ignored = []
    if isinstance(written, dict):
        # These go before the check: a fault in what is ignored should stop nothing.
        closed = CONFIG.shape["fields"].keys() - {*_FREE_KEYS, *_GUARDED_SECTIONS}
        ignored = [name for name in written if name in closed]
        written = {name: value for name, value in written.items() if name not in closed}
    values = CONFIG.check(written, path, warn)
    for section in _GUARDED_SECTIONS:
        for name, value in list(values.get(section, {}).items()):
            if not _narrows(f"{section}.{name}", value, below.get(section, {})):
                ignored.append(f"{section}.{name}")
                del values[section][name]
    if ignored:
        warn(
            phrase(
                "{path}: ignoring {names}. A project may set only compaction, ui, tools.disabled, "
                "permission.ask and .deny, codemode.mode to off, a narrower tools.preset and a "
                "stricter permission.mode. Move the rest to your own config (`ama config edit`).",
                path=path,
                names=listed(ignored),
            )
        )
    return {name: value for name, value in values.items() if value != {}}
