"""Finding the files of other agents that ama does not read, so that the user can be told."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ama.adapters.config import jsonc
from ama.adapters.resources.folders import project_folders
from ama.adapters.resources.instruction_files import NAMES
from ama.domain.errors import AmaError
from ama.domain.notice import Notice

_OTHER_INSTRUCTIONS = (
    *("CLAUDE.local.md", ".claude/rules", "AGENTS.override.md", ".codex/AGENTS.md"),
    *("GEMINI.md", ".gemini/GEMINI.md", ".cursorrules", ".cursor/rules"),
    ".github/copilot-instructions.md",
)
_UNSUPPORTED = (".claude/agents", ".gemini/commands")
_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


def unread_files(
    home: Path, config_dir: Path, cwd: Path, loaded: Collection[str]
) -> Iterator[Notice]:
    """A notice for each, with the reason. `loaded` holds the instruction files that were read."""
    read = set(map(os.path.realpath, loaded))
    folders = [folder for folder in project_folders(cwd) if folder != home]
    rivals = [[config_dir / "AGENTS.md", home / ".claude/CLAUDE.md"]]
    rivals += ([folder / name for name in NAMES] for folder in folders)
    for paths in rivals:
        if used := next((path for path in paths if os.path.realpath(path) in read), None):
            for path in paths[paths.index(used) :]:
                if os.path.exists(path) and os.path.realpath(path) not in read:
                    yield Notice("unread_outranked", {"path": str(path), "used": str(used)})
    for folder in (home, *folders):
        for path in filter(os.path.exists, (folder / name for name in _OTHER_INSTRUCTIONS)):
            if os.path.realpath(path) not in read:
                yield Notice("unread_instructions", {"path": str(path)})
        for path in filter(os.path.exists, (folder / name for name in _UNSUPPORTED)):
            yield Notice("unread_unsupported", {"path": str(path)})
        for path in filter(os.path.isfile, (folder / name for name in _SETTINGS)):
            if _holds_guards(path):
                yield Notice("unread_settings", {"path": str(path)})


def _holds_guards(path: Path) -> bool:
    try:
        settings = jsonc.read(path)
    except (OSError, AmaError):
        return True
    return isinstance(settings, dict) and bool(settings.get("hooks") or settings.get("permissions"))
