"""The paths that need more than the usual permission, and how rules match paths."""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from ama.domain import globs
from ama.domain.config import SHARED_SKILL_FOLDERS, Paths, Profile
from ama.domain.permissions.action import Access, Cause
from ama.domain.value import value

# The group that matches is the part of the name which marks the file as secret.
_SECRET_FILE = (
    r"(\.env)(?:rc)?(?:[._-].*)?|(id_(?:rsa|dsa|ecdsa|ed25519))[\w-]*"
    r"|.*(\.(?:env|key|pem|p12|pfx|ppk|jks|keystore|tfvars|tfstate))"
    r"|([._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)|kubeconfig)"
    r"|\.?(credentials|secrets?)\.(?:json|ya?ml|toml)"
)
SECRETS_IN_FOLDERS = (
    *(".aws/credentials", ".docker/config.json", ".kube/config", "gh/hosts.yml"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".gemini/.env"),
)
AGENT_FILES = (
    *(".ama", ".agents", ".claude", ".codex", ".cursor", ".gemini", ".vscode"),
    *(".mcp.json", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
)
"""The names of the files and folders that configure an agent. The `auto` mode protects them."""
_BACKUP_ENDING = r"(~|\.(bak|backup|old|orig|save))$"


@value
class Guard:
    """Why one path is guarded."""

    cause: Cause
    marker: str = ""
    """The text that an allow rule must contain to count as naming the path."""

    def opens_to(self, pattern: str, path: str) -> bool:
        pattern = pattern.casefold()
        if self.cause != "secret_file":
            return self.marker in pattern
        # Naming its folder does not name a secret file.
        name = os.path.basename(pattern.removesuffix("/**"))
        return self.marker in name and fnmatchcase(os.path.basename(path).casefold(), name)


@value
class GuardedPaths:
    """The folders and files with a special meaning. All are absolute, with links resolved."""

    home: str = "~"
    readable: tuple[str, ...] = ()
    """Folders outside the working one that are read without asking."""
    own: tuple[str, ...] = ()
    """ama's folders: a write there could widen permissions."""
    key_files: tuple[str, ...] = ()
    resolve: Callable[[str], str] = os.path.normpath
    """Follows links."""
    exists: Callable[[str], bool] = lambda path: False

    @classmethod
    def around(
        cls,
        paths: Paths,
        home: str,
        cwd: str,
        skill_dirs: Iterable[str],
        resolve: Callable[[str], str],
        exists: Callable[[str], bool],
    ) -> "GuardedPaths":
        """Those of one user who works in `cwd`."""

        def resolved(*places: str | Path) -> tuple[str, ...]:
            return tuple(resolve(os.path.join(cwd, globs.with_home(str(p), home))) for p in places)

        readable = resolved(paths.outputs_dir, paths.clipboard_dir, paths.skills_dir, *skill_dirs)
        own = resolved(paths.config_dir, paths.data_dir, ".ama")
        return cls(resolve(home), readable, own, resolved(*paths.auth_files), resolve, exists)

    def guard(self, access: Access, path: str, cwd: str) -> Guard | None:
        inside = globs.is_within(path, cwd)
        if access == "read":
            if marker := secret_marker(path):
                return Guard("secret_file", marker)
            if inside or any(globs.is_within(path, folder) for folder in self.readable):
                return None
            return Guard("reads_outside")
        if ".ama" in globs.names(path.removeprefix(cwd).casefold()):
            return Guard("own_folder", ".ama")
        if os.path.basename(path).casefold() == ".mcp.json":  # It names programs to start.
            return Guard("protected_file", ".mcp.json")
        for folder in self.own:
            if globs.is_within(path.casefold(), folder.casefold()):
                return Guard("own_folder", globs.escape(os.path.basename(folder).casefold()))
        return None if inside else Guard("writes_outside")

    def expand(self, path: str) -> str:
        return globs.with_home(path, self.home)

    def holds_keys(self, path: str) -> bool:
        """True also for a key file's backups and temporary copies."""
        folder, name = os.path.split(path.casefold())
        return any(
            folder == key_folder and f"{name}.".startswith((f"{key_name}.", f".{key_name}."))
            for key_folder, key_name in (os.path.split(key.casefold()) for key in self.key_files)
        )

    def glob_allows(self, pattern: str, path: str, cwd: str) -> bool:
        """Narrowly: a pattern inside `cwd` stays there, whatever links it meets."""
        anchored = self._anchor(pattern, cwd)
        spellings = {anchored}
        if not globs.is_within(anchored, globs.escape(cwd)) and os.path.isabs(self.expand(pattern)):
            spellings.add(self.resolve(anchored))
        return any(globs.matches(globs.names(each), globs.names(path)) for each in spellings)

    def glob_denies(self, pattern: str, path: str, cwd: str) -> bool:
        """Broadly: in any letter case, through links, and all that lies under a match."""
        anchored = self._anchor(pattern, cwd)
        spellings = {f"{anchored}/**", f"{self.resolve(anchored)}/**"}
        if pattern.startswith("**") or "/" not in pattern:
            spellings.add(f"**/{pattern}")
        target = globs.names(path.casefold())
        return any(globs.matches(globs.names(each.casefold()), target) for each in spellings)

    def _anchor(self, pattern: str, cwd: str) -> str:
        if pattern.endswith("/"):
            pattern += "**"
        if pattern.startswith("~/"):
            pattern = globs.escape(self.home) + pattern[1:]
        elif len(globs.names(pattern)) == 1 and not pattern.startswith(("/", "./")):
            pattern = f"**/{pattern}"
        return os.path.normpath(os.path.join(globs.escape(cwd), pattern))


def private_paths(paths: Paths, profile: Profile) -> list[Path]:
    """What the sandbox hides, besides the config folder."""
    # These may be links, or lie elsewhere, and each may hold a key.
    files = [paths.config_file, paths.mcp_file, *paths.auth_files]
    if isinstance(profile.config, str):
        files.append(Path(profile.config))
    return [paths.data_dir, paths.sessions_dir, *files]


def shared_paths(paths: Paths, home: str) -> list[Path]:
    """What a sandboxed command may read even inside a hidden folder."""
    skills_of_others = (Path(home, name) for name in SHARED_SKILL_FOLDERS)
    return [paths.skills_dir, *skills_of_others, paths.clipboard_dir]


def protected_name(path: str, cwd: str) -> str | None:
    """The name, in the path below `cwd`, that belongs to git or configures an agent."""
    protected = {name.casefold() for name in (*AGENT_FILES, ".git")}
    names = globs.names(path.removeprefix(cwd).casefold())
    return next((name for name in names if name in protected), None)


def secret_marker(path: str) -> str | None:
    """The part of a file's name that says it holds secrets, such as `.env`; None if none does."""
    folder, name = os.path.split(path.casefold())
    name = re.sub(_BACKUP_ENDING, "", name)
    if f"{os.path.basename(folder)}/{name}" in SECRETS_IN_FOLDERS:
        return name
    found = re.fullmatch(_SECRET_FILE, name)
    if not found or re.search(r"(^|\.)(example|sample|template|dist)(\.env)?$", name):
        return None
    return found[found.lastindex or 0]
