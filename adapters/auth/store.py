"""Keys and logins in an auth.json."""

import os
import shlex
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from ama.adapters.auth.entries import entries_in, with_changes
from ama.adapters.config import jsonc
from ama.adapters.config.literal_keys import is_literal
from ama.adapters.files import (
    async_file_lock,
    bytes_or_none,
    make_private_folder,
    write_atomically,
)
from ama.application.ports.auth_store import AuthEntry
from ama.application.ports.notices import Warn
from ama.domain.secrets import Secrets

_OWNER_ONLY = 0o600
_GROUP_AND_OTHERS = 0o077
_TOKEN_KEYS = ("accessToken", "refreshToken", "idToken")


class FileAuthStore:
    def __init__(self, path: Path, secrets: Secrets, warn: Warn) -> None:
        self._path = path
        self._secrets = secrets
        self._warn = warn
        self._mode_checked = False

    def entries(self) -> Mapping[str, AuthEntry]:
        try:
            entries = entries_in(jsonc.read(self._path), self._path)
        except FileNotFoundError:
            return {}
        self._check_mode()
        self._keep_secret(entries.values())
        return entries

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        make_private_folder(self._path.parent)
        async with async_file_lock(self._path):
            existed = os.path.lexists(self._path)
            try:
                yield
            except BaseException:
                # A first key that was taken back leaves no empty file behind.
                if not existed and not self.entries():
                    self._path.unlink(missing_ok=True)
                raise

    def save(self, changes: Mapping[str, AuthEntry | None]) -> None:
        # Not a coroutine: a cancel cannot come between a new token and its place on disk.
        content = with_changes(bytes_or_none(self._path), changes, self._path)
        self._keep_secret(filter(None, changes.values()))
        if content is not None:
            write_atomically(self._path, content, mode=_OWNER_ONLY)

    def _keep_secret(self, entries: Iterable[AuthEntry]) -> None:
        for entry in entries:
            for name in ("apiKey", *_TOKEN_KEYS):
                if isinstance(secret := entry.get(name), str) and is_literal(secret):
                    self._secrets.add(secret)

    def _check_mode(self) -> None:
        if self._mode_checked or os.name == "nt":  # Windows guards files by ACL, not by mode
            return
        self._mode_checked = True
        if self._path.stat().st_mode & _GROUP_AND_OTHERS:
            path = shlex.quote(str(self._path))
            self._warn(f"Other users can open your keys. Run: chmod 600 {path}")
