"""Where ama keeps its files."""

import sys
from collections.abc import Mapping
from pathlib import Path

from ama.domain.config import Paths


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
