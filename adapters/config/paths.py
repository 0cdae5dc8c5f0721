"""Where ama keeps its files, and creating the config folder."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ama.adapters.files import file_lock, make_private_folder, write_atomically
from ama.domain.config import Paths
from ama.domain.phrase import phrase

SCHEMA_FILE = "config.schema.json"
_UNCHANGED = phrase("already exists, left unchanged")
MINIMAL_CONFIG = b"""{
  "$schema": "./config.schema.json",
  "version": 1,
  "providers": {}
}
"""


def find_home(environ: Mapping[str, str], platform: str = sys.platform) -> Path:
    return Path(environ.get("USERPROFILE" if platform == "win32" else "HOME") or Path.home())


def find_paths(
    environ: Mapping[str, str],
    cwd: str,
    *,
    project: str | None = None,
    auth_file: str | None = None,
    session_dir: str | None = None,
    platform: str = sys.platform,
) -> Paths:
    def absolute(written: str) -> Path:
        path = Path(written)
        if path.parts[:1] == ("~",):
            return find_home(environ, platform).joinpath(*path.parts[1:])
        return cwd / path

    def folder(kind: str, windows_variable: str, under_home: str) -> Path:
        if chosen := environ.get(f"AMA_{kind}_DIR"):
            return absolute(chosen)
        # The XDG rules ignore a relative path, which would put keys inside a project.
        if (base := Path(environ.get(f"XDG_{kind}_HOME", ""))).is_absolute():
            return base / "ama"
        if platform == "win32" and environ.get(windows_variable):
            return Path(environ[windows_variable], "ama")
        return find_home(environ, platform) / under_home / "ama"

    config_dir = folder("CONFIG", "APPDATA", ".config")
    data_dir = folder("DATA", "LOCALAPPDATA", ".local/share")
    auth_files = [absolute(auth_file)] if auth_file else []
    return Paths(
        config_dir=config_dir,
        data_dir=data_dir,
        sessions_dir=absolute(session_dir) if session_dir else data_dir / "sessions",
        auth_files=tuple(dict.fromkeys([*auth_files, config_dir / "auth.json"])),
        project_config_file=Path(project or cwd, ".ama", "config.json"),
    )


def _schema_in(translate: Callable[[str], str]) -> bytes:
    def translated(node: dict[str, Any]) -> dict[str, Any]:
        text = node.get("description")
        return node | {"description": translate(phrase(text))} if isinstance(text, str) else node

    shipped = Path(__file__).with_name(SCHEMA_FILE).read_bytes()
    schema = json.loads(shipped, object_hook=translated)
    return f"{json.dumps(schema, indent=1, ensure_ascii=False)}\n".encode()


def create_config_folder(paths: Paths, translate: Callable[[str], str]) -> dict[Path, str]:
    """Fill in what is missing and renew the schema. Returns what became of each path."""

    def outcome(path: Path, if_there: str = _UNCHANGED) -> str:
        return if_there if path.exists() else phrase("created")

    outcomes = {paths.config_dir: outcome(paths.config_dir)}
    make_private_folder(paths.config_dir)
    # Under the lock, or this could replace what another process has just saved.
    with file_lock(paths.config_file):
        outcomes[paths.config_file] = outcome(paths.config_file)
        if not paths.config_file.exists():
            write_atomically(paths.config_file, MINIMAL_CONFIG)
    outcomes[paths.schema_file] = outcome(paths.schema_file, phrase("rewritten for this version"))
    write_atomically(paths.schema_file, _schema_in(translate))
    return outcomes
