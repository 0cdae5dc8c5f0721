"""Where settings come from (folders, a host's profile, layers), and the names they may use."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ama.domain.value import value

PROVIDER_ID = r"[^/@\s]+"
CHANNEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"
OUTPUTS = "outputs"
"""The folder, among the sessions, for long tool output and copies of changed files."""
SHARED_SKILL_FOLDERS = (".claude/skills", ".agents/skills")
"""Where other agents keep skills, both in the home folder and in a project."""


def is_header_value(text: str) -> bool:
    return text.isascii() and text.isprintable()


@value
class Paths:
    """The folders and files that ama uses."""

    config_dir: Path
    data_dir: Path
    sessions_dir: Path
    auth_files: tuple[Path, ...]
    """In lookup order. Commands write to the first."""
    project_config_file: Path

    @property
    def config_file(self) -> Path:
        return self.config_dir / "config.json"

    @property
    def mcp_file(self) -> Path:
        return self.config_dir / "mcp.json"

    @property
    def project_mcp_file(self) -> Path:
        return self.project_config_file.parent.parent / ".mcp.json"

    @property
    def schema_file(self) -> Path:
        return self.config_dir / "config.schema.json"

    @property
    def skills_dir(self) -> Path:
        return self.config_dir / "skills"

    @property
    def outputs_dir(self) -> Path:
        return self.sessions_dir / OUTPUTS

    @property
    def clipboard_dir(self) -> Path:
        return self.data_dir / "clipboard"

    @property
    def sandbox_dir(self) -> Path:
        return self.data_dir / "sandbox"


@value
class Profile:
    """What a program that embeds ama asks for, in its profile or by flags."""

    host: str | None = None
    instructions: tuple[str, ...] = ()
    skill_dirs: tuple[str, ...] = ()
    prompt_dirs: tuple[str, ...] = ()
    hooks_file: str | None = None
    auth_file: str | None = None
    auth_env: bool = True
    session_dir: str | None = None
    config: str | Mapping[str, Any] | None = None
    """A config layer, or the path of its file."""
    trust_project: bool | None = None

    def with_flags(self, flags: "Profile") -> "Profile":
        """A flag outranks the profile's file, but adds to its folders of skills."""
        trust = self.trust_project if flags.trust_project is None else flags.trust_project
        return replace(
            self,
            host=flags.host or self.host,
            skill_dirs=(*self.skill_dirs, *flags.skill_dirs),
            auth_file=flags.auth_file or self.auth_file,
            session_dir=flags.session_dir or self.session_dir,
            trust_project=trust,
        )


@value
class EffectiveSetting:
    """One top-level setting as it applies, and where it comes from."""

    value: Any
    """In config.json's spelling, with defaults filled in and keys hidden."""
    source: str
    """`default`, `user`, `profile`, `project`, `environment` or `flags`. A section that several
    layers add to names them all, as in `user+project`."""
    leaves: Mapping[str, tuple[Any, str]]
    """The value and the source of each single key in it, by dotted path."""
