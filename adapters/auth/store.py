"""Keys and logins in auth.json: the file's format, and the store on it."""

import os
import shlex
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from ama.adapters.catalog.rows import Row
from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.layers import is_literal
from ama.adapters.config.shapes import (
    AMOUNT,
    ANY_OBJECT,
    BASE_URL,
    FLAG,
    NAME,
    TEXT,
    VERSION,
    key,
    one_of,
    record,
    table,
)
from ama.adapters.files import async_file_lock, bytes_or_none, make_private_folder, write_atomically
from ama.application.ports.system import Warn
from ama.domain.models.keys import Login, StoredCredential, StoredKey
from ama.domain.phrase import phrase
from ama.domain.secrets import Secrets
from ama.domain.text import camel_case

_OWNER_ONLY = 0o600
_GROUP_AND_OTHERS = 0o077
_EMPTY_FILE = b'{\n  "version": 1,\n  "providers": {}\n}\n'
_LOGIN_TEXTS = ("id_token", "client_id", "issuer", "account_id", "plan_type", "email")
_LOGIN_TIMES = ("last_refresh", "acknowledged_at")

_FILE = FileFormat(
    record(
        version=VERSION,
        providers=key(table(NAME, ANY_OBJECT), "By `provider` or `provider@channel`."),
        mcp=key(table(NAME, ANY_OBJECT), "Logins to MCP servers, by address."),
    )
)

_KEY = FileFormat(
    record(
        apiKey=key(TEXT, "The key, or `!command`.", required=True),
        env=key(table(NAME, TEXT), "Variables that go with the key."),
        baseUrl=key(BASE_URL, "The address that the key belongs to."),
    )
)

_LOGIN = FileFormat(
    record(
        type=key(one_of("oauth"), "Marks a login.", required=True),
        flavor=key(one_of("siwc", "codex"), "The way it was made.", required=True),
        accessToken=key(TEXT, "Sent with requests.", required=True),
        refreshToken=key(TEXT, "Exchanged for the next access token, once.", required=True),
        expiresAt=key(AMOUNT, "Epoch milliseconds.", required=True),
        needsLogin=key(FLAG, "The issuer has refused the refresh token."),
    )
)


class FileAuthStore:
    """The `AuthStore` port on one auth.json. Whatever it reads or saves is masked from then on."""

    def __init__(self, path: Path, secrets: Secrets, warn: Warn) -> None:
        self._path = path
        self._secrets = secrets
        self._warn = warn
        self._mode_checked = False

    def entries(self) -> Mapping[str, StoredCredential]:
        entries = entries_in(self._read(), self._path)
        self._keep_secret(entries.values())
        return entries

    def mcp_login(self, url: str) -> Row | None:
        """As the MCP SDK wrote it."""
        login: Row | None = self._read().get("mcp", {}).get(url)
        return login

    def save_mcp_login(self, url: str, login: Row | None) -> None:
        """Call it under `locked`. None removes the login."""
        from ama.adapters.config.json_file import edited
        from ama.adapters.config.splice import JsonEdit

        self._read()  # A file that does not parse is never overwritten.
        self._keep_mcp_tokens(login)
        edit = JsonEdit("set" if login else "remove", ("mcp", url), login)
        content = edited(bytes_or_none(self._path) or _EMPTY_FILE, [edit], self._path)
        write_atomically(self._path, content, mode=_OWNER_ONLY)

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

    def save(self, changes: Mapping[str, StoredCredential | None]) -> None:
        # Not a coroutine: a cancel cannot come between a new token and its place on disk.
        content = with_changes(bytes_or_none(self._path), changes, self._path)
        self._keep_secret(filter(None, changes.values()))
        if content is not None:
            write_atomically(self._path, content, mode=_OWNER_ONLY)

    def _read(self) -> dict[str, Any]:
        try:
            document = _FILE.check(jsonc.read(self._path), self._path)
        except FileNotFoundError:
            return {}
        self._check_mode()
        self._keep_mcp_tokens(document.get("mcp"))
        return document

    def _keep_mcp_tokens(self, data: object) -> None:
        for name, inner in data.items() if isinstance(data, Mapping) else ():
            if isinstance(inner, str) and name.endswith(("_token", "_secret")):
                self._secrets.add(inner)
            self._keep_mcp_tokens(inner)

    def _keep_secret(self, entries: Iterable[StoredCredential]) -> None:
        for entry in entries:
            if isinstance(entry, Login):
                for token in (entry.access_token, entry.refresh_token, entry.id_token or ""):
                    self._secrets.add(token)
            elif is_literal(entry.key):
                self._secrets.add(entry.key)

    def _check_mode(self) -> None:
        if self._mode_checked or os.name == "nt":  # Windows guards files by ACL, not by mode
            return
        self._mode_checked = True
        if self._path.stat().st_mode & _GROUP_AND_OTHERS:
            path = shlex.quote(str(self._path))
            self._warn(phrase("Other users can open your keys. Run: chmod 600 {path}", path=path))


def entries_in(document: object, source: object) -> dict[str, StoredCredential]:
    """The entries of a parsed auth.json. Raises ConfigError if one is unsound."""
    rows = _FILE.check(document, source).get("providers", {})
    return {name: _entry_from(row, source, ("providers", name)) for name, row in rows.items()}


def _entry_from(row: Row, source: object, at: tuple[str, str]) -> StoredCredential:
    if row.get("type") != "oauth":
        tidy = _KEY.check(row, source, at=at)
        return StoredKey(tidy["apiKey"], tidy.get("env", {}), tidy.get("baseUrl"))
    tidy = _LOGIN.check(row, source, at=at)
    details = {
        name: row[camel_case(name)]
        for names, kind in ((_LOGIN_TEXTS, str), (_LOGIN_TIMES, int))
        for name in names
        if isinstance(row.get(camel_case(name)), kind)
    }
    tokens = (tidy["accessToken"], tidy["refreshToken"])
    needs_login = tidy.get("needsLogin", False)
    return Login(
        tidy["flavor"], *tokens, int(tidy["expiresAt"]), needs_login=needs_login, **details
    )


def _row_from(entry: StoredCredential) -> dict[str, Any]:
    row: dict[str, Any]
    if isinstance(entry, StoredKey):
        row = {"apiKey": entry.key, "env": dict(entry.environ) or None, "baseUrl": entry.base_url}
    else:
        row = {"type": "oauth", **{camel_case(name): given for name, given in vars(entry).items()}}
        row["needsLogin"] = entry.needs_login or None
    return {name: given for name, given in row.items() if given is not None}


def _updated_row(row: Row, old: StoredCredential | None, new: StoredCredential) -> dict[str, Any]:
    """The row for `new`. In place of an entry of its kind, it keeps unknown keys in order."""
    if old is None or type(old) is not type(new):
        return _row_from(new)
    before, after = _row_from(old), _row_from(new)
    kept = {name: given for name, given in row.items() if name in after or name not in before}
    return kept | {name: given for name, given in after.items() if given != before.get(name)}


def with_changes(
    data: bytes | None, changes: Mapping[str, StoredCredential | None], source: object
) -> bytes | None:
    """The file's next content, or None if it needs no change."""
    from ama.adapters.config.json_file import edited, value_of
    from ama.adapters.config.splice import JsonEdit

    current = _EMPTY_FILE if data is None else data
    document = value_of(current, source)
    entries, rows = entries_in(document, source), document.get("providers", {})

    def edit(name: str, entry: StoredCredential | None) -> JsonEdit:
        if entry is None:
            return JsonEdit("remove", ("providers", name))
        row = _updated_row(rows.get(name, {}), entries.get(name), entry)
        return JsonEdit("set", ("providers", name), row)

    result = edited(current, [edit(*change) for change in changes.items()], source)
    entries_in(
        value_of(result, source), phrase("The change to {source} was not saved", source=source)
    )
    return None if result == current else result
