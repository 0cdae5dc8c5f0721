"""The format of auth.json."""

from collections.abc import Mapping
from typing import Any

from ama.adapters.config.file_format import FileFormat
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
from ama.application.ports.auth_store import AuthEntry

_EMPTY_FILE = b'{\n  "version": 1,\n  "providers": {}\n}\n'

_FILE = FileFormat(
    record(
        version=VERSION,
        providers=key(table(NAME, ANY_OBJECT), "By `provider` or `provider@channel`."),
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
        refreshToken=key(TEXT, "Buys the next access token, once.", required=True),
        expiresAt=key(AMOUNT, "Epoch milliseconds.", required=True),
        needsLogin=key(FLAG, "The issuer has refused the refresh token."),
    )
)


def entries_in(value: object, source: object) -> dict[str, AuthEntry]:
    """Checked entries, each with its unknown keys and its order."""
    entries: dict[str, AuthEntry] = {}
    for name, entry in _FILE.check(value, source).get("providers", {}).items():
        if entry.get("type") == "oauth":
            _LOGIN.check(entry, source, at=("providers", name))
            entries[name] = entry
        else:
            entries[name] = entry | _KEY.check(entry, source, at=("providers", name))
    return entries


def with_changes(
    data: bytes | None, changes: Mapping[str, AuthEntry | None], source: object
) -> bytes | None:
    """The file's next content, or None if it needs no change."""
    from ama.adapters.config.json_file import edited, value_of
    from ama.application.ports.config_editor import ConfigEdit

    def edit(name: str, entry: Any) -> ConfigEdit:
        if entry is None:
            return ConfigEdit("remove", ("providers", name))
        return ConfigEdit("set", ("providers", name), dict(entry))

    current = _EMPTY_FILE if data is None else data
    entries_in(value_of(current, source), source)
    result = edited(current, [edit(*change) for change in changes.items()], source)
    entries_in(value_of(result, source), f"The change to {source} was not saved")
    return None if result == current else result
