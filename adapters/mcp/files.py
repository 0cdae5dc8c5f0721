"""The files that name MCP servers, in the `mcpServers` shape that other clients use too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.shapes import (
    ANYTHING,
    COUNT,
    FLAG,
    NAME,
    POSITIVE_COUNT,
    TEXT,
    VERBATIM,
    array,
    either,
    key,
    record,
    table,
    text_where,
)
from ama.adapters.files import bytes_or_none, file_lock, make_private_folder, write_atomically
from ama.application.ports.system import Warn
from ama.domain.errors import AmaError, ConfigError, UsageError
from ama.domain.mcp.server import HttpEndpoint, LocalCommand, McpServer, Origin
from ama.domain.phrase import phrase
from ama.domain.text import is_url
from ama.domain.value import value

_SERVERS = "mcpServers"
_EMPTY_FILE = b'{\n  "mcpServers": {}\n}\n'
_OWNER_ONLY = 0o600
_URL = text_where(lambda url: "${" in url or is_url(url), phrase("should be an http(s) URL"))

_SERVER = FileFormat(
    record(
        type=key(TEXT, "Its kind, which each program spells in its own way."),
        command=key(NAME, "The program to start."),
        args=key(array(VERBATIM), "Its arguments."),
        env=key(table(NAME, VERBATIM), "Its variables."),
        cwd=key(NAME, "The folder to start it in."),
        url=key(_URL, "The address of a streamable HTTP server."),
        headers=key(table(NAME, TEXT), "Sent with each request."),
        oauth=key(
            record(
                clientId=key(NAME, "Of a client that you registered."),
                clientSecret=key(NAME, "That client's secret."),
                callbackPort=key(COUNT, "The port in its redirect address."),
            ),
            "For a server that does not register clients by itself.",
        ),
        description=key(TEXT, "Tells the model what the server is for."),
        direct=key(
            either(FLAG, array(NAME), rule=phrase("should be true, false or a list of tool names")),
            "The tools to declare like built-in ones.",
        ),
        disabled=key(FLAG, "Whether to leave it out."),
        enabled=key(FLAG, "The opposite, as other programs write it."),
        timeout=key(ANYTHING, "Not used: some programs mean seconds, and some milliseconds."),
        startTimeoutMs=key(POSITIVE_COUNT, "The time that it has to start."),
        timeoutMs=key(POSITIVE_COUNT, "The time that it has for one call."),
    )
)
_BY_NAME = key(table(NAME, ANYTHING), "The servers, by name.")
_FILE = FileFormat(record(mcpServers=_BY_NAME, servers=_BY_NAME))


def _section(content: object, path: Path) -> tuple[str, dict[str, Any]]:
    """The key that holds a file's servers, and their entries. Visual Studio writes `servers`."""
    sections = _FILE.check(content, path)
    if content and not sections:
        raise ConfigError(
            phrase("{path} has no `mcpServers`. Put the servers under that key.", path=path)
        )
    name = "servers" if [*sections] == ["servers"] else _SERVERS
    return name, sections.get(name, {})


def server_from(
    name: str, entry: object, origin: Origin, source: object, warn: Warn | None = None
) -> McpServer | None:
    """One entry of `mcpServers`; None if it is disabled. Raises ConfigError."""
    if isinstance(entry, Mapping):  # Settings dialogs save a blank field as null or "".
        entry = {field: given for field, given in entry.items() if given not in (None, "")}
    row = _SERVER.check(entry, source, warn, at=(_SERVERS, name))
    if row.get("disabled") or not row.get("enabled", True):
        return None
    if ("command" in row) == ("url" in row):
        raise ConfigError(
            phrase(
                "{source}: give the server '{name}' either a `command` or a `url`.",
                source=source,
                name=name,
            )
        )
    if row.get("type") == "sse":
        raise ConfigError(
            phrase(
                "{source}: the server '{name}' uses the old SSE transport, which ama does not "
                'speak. Use its streamable HTTP address, often ending in /mcp, with "type": '
                '"http".',
                source=source,
                name=name,
            )
        )
    direct = row.get("direct") or ()
    return McpServer(
        name,
        _transport(row),
        origin,
        row.get("description", ""),
        ("*",) if direct is True else tuple(direct),
        row.get("startTimeoutMs", McpServer.start_timeout_ms),
        row.get("timeoutMs", McpServer.timeout_ms),
    )


def _transport(row: Mapping[str, Any]) -> LocalCommand | HttpEndpoint:
    if "command" in row:
        args = tuple(row.get("args", ()))
        return LocalCommand(row["command"], args, row.get("env", {}), row.get("cwd"))
    oauth = row.get("oauth", {})
    client = (oauth.get("clientId"), oauth.get("clientSecret"), oauth.get("callbackPort", 0))
    return HttpEndpoint(row["url"], row.get("headers", {}), *client)


def _entry_of(server: McpServer) -> dict[str, Any]:
    at = server.transport
    entry: dict[str, Any]
    if isinstance(at, LocalCommand):
        entry = {"command": at.command, "args": list(at.args), "env": dict(at.env)}
    else:
        entry = {"type": "http", "url": at.url, "headers": dict(at.headers)}
    entry |= {"description": server.description, "direct": bool(server.direct)}
    return {name: given for name, given in entry.items() if given}


@value
class JsonMcpFiles:
    """The `McpFiles` port."""

    user_file: Path
    project_file: Path
    trusts_project: Callable[[], bool]
    warn: Warn

    def servers(self) -> Sequence[McpServer]:
        # The user's come last and win: their rules name the server that they configured.
        project = self._read(self.project_file, "project") if self.trusts_project() else ()
        named = {each.name: each for each in (*project, *self._read(self.user_file, "user"))}
        return [named[name] for name in sorted(named)]

    def add(self, server: McpServer, *, to_project: bool) -> str:
        from ama.domain.mcp.variables import require_shareable

        if to_project:
            require_shareable(server)
        return self._change(server.name, _entry_of(server), to_project)

    def remove(self, name: str, *, from_project: bool) -> str:
        return self._change(name, None, from_project)

    def _read(self, path: Path, origin: Origin) -> Iterator[McpServer]:
        entries: dict[str, Any] = {}
        try:
            if path.is_file():
                _, entries = _section(jsonc.read(path), path)
        except (AmaError, OSError) as error:
            cause = error.message if isinstance(error, AmaError) else error
            self.warn(phrase("No MCP server is loaded from this file. {error}", error=cause))
        for name, entry in entries.items():
            try:
                if server := server_from(name, entry, origin, path, self.warn):
                    yield server
            except ConfigError as error:
                self.warn(phrase("An MCP server is left out. {reason}", reason=error.message))

    def _change(self, name: str, entry: Mapping[str, Any] | None, in_project: bool) -> str:
        from ama.adapters.config.json_file import edited, value_of
        from ama.adapters.config.splice import JsonEdit

        path = self.project_file if in_project else self.user_file
        if entry:
            server_from(name, entry, "user", phrase("The server was not added"))
        make_private_folder(self.user_file.parent)
        # The user's file holds the lock for both, which leaves no lock file in the project.
        with file_lock(self.user_file):
            data = bytes_or_none(path)
            section, entries = _section(value_of(data or _EMPTY_FILE, path), path)
            exists = name in entries
            if entry and exists:
                raise UsageError(
                    phrase(
                        "{path} already has a server '{name}'. Remove it first.",
                        path=path,
                        name=name,
                    )
                )
            if not entry and not exists:
                raise UsageError(
                    phrase(
                        "{path} has no server '{name}'. See `ama mcp list`.", path=path, name=name
                    )
                )
            edit = JsonEdit("set" if entry else "remove", (section, name), entry)
            mode = _OWNER_ONLY if data is None and not in_project else None
            write_atomically(path, edited(data or _EMPTY_FILE, [edit], path), mode=mode)
        return str(path)
