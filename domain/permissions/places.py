"""The folders and files that rules give a meaning to. All paths are absolute and resolved."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from ama.domain import globs

# The group that matches is the part of the name which marks the file as secret.
_SECRET_FILE = (
    r"(\.env)(?:rc)?(?:[._-].*)?|(id_(?:rsa|dsa|ecdsa|ed25519))[\w-]*"
    r"|.*(\.(?:env|key|pem|p12|pfx|ppk|jks|keystore|tfvars|tfstate))"
    r"|([._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)|kubeconfig)"
    r"|\.?(credentials|secrets?)\.(?:json|ya?ml|toml)"
)


class Places(NamedTuple):
    home: str = "~"
    readable: tuple[str, ...] = ()
    """Folders outside the working one that are read without asking."""
    own: tuple[str, ...] = ()
    """ama's folders: a write there could widen permissions."""
    key_files: tuple[str, ...] = ()
    resolve: Callable[[str], str] = os.path.normpath
    """Follows links."""
    exists: Callable[[str], bool] = lambda path: False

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


def secret_marker(path: str) -> str | None:
    """The part of a file's name that says it holds secrets, such as `.env`; None if none does."""
    folder, name = os.path.split(path.casefold())
    if (os.path.basename(folder), name) == (".aws", "credentials"):
        return name
    found = re.fullmatch(_SECRET_FILE, name)
    if not found or re.search(r"(^|\.)(example|sample|template|dist)(\.env)?$", name):
        return None
    return found[found.lastindex or 0]
