"""Expanding `${VAR}` in a server's settings, and finding the secrets in them."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from ama.domain.errors import ConfigError, UsageError
from ama.domain.mcp.server import HttpEndpoint, LocalCommand, McpServer
from ama.domain.phrase import phrase
from ama.domain.secrets import MIN_SECRET_CHARS

_VARIABLE = r"\$\{(?:env:)?(\w+|/)(?::-([^}]*))?\}"
_QUESTION = "${input:"
"""Begins a value that VS Code asks the user to type."""
_SECRET_NAME = r"(?i)(key|token|secret|password|passwd|authorization|cookie|[_-]pat)$"


def expanded(server: McpServer, environ: Mapping[str, str], keys: Collection[str]) -> McpServer:
    """The server with its variables filled in. A project's file gets none that holds a key."""

    def lookup(found: re.Match[str]) -> str:
        name, default = found[1], found[2]
        text = environ.get(name) or default
        if text is None and name not in environ:
            raise ConfigError(
                phrase("The variable {name} is not set. Set it, then start ama again.", name=name)
            )
        if text and server.origin == "project" and _holds_key(text, keys):
            raise ConfigError(
                phrase(
                    "{name} holds one of ama's keys, which a project's .mcp.json may not use. If "
                    "you trust the server with it, add the server with `ama mcp add`.",
                    name=name,
                )
            )
        return text or ""

    def filled(text: str) -> str:
        if _QUESTION in text:
            raise ConfigError(
                phrase(
                    "ama does not ask for {input}. Name an environment variable in its place.",
                    input=f"{_QUESTION}…}}",
                )
            )
        return re.sub(_VARIABLE, lookup, text)

    if server.origin == "program":
        return server
    return replace(server, transport=_changed(server.transport, filled))


def editor_variables(folder: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Those that VS Code and Cursor offer in their MCP files."""
    home = environ.get("HOME") or environ.get("USERPROFILE")
    return {
        **dict.fromkeys(("workspaceFolder", "workspaceRoot"), folder),
        "workspaceFolderBasename": os.path.basename(folder),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        **({"userHome": home} if home else {}),
    }


def secrets_of(server: McpServer, environ: Mapping[str, str]) -> Iterator[str]:
    """The values that it is given under a secret's name: directly, or through a variable."""
    named, others = _given_to(server.transport)
    used = [name for text in (*named.values(), *others) for name, _ in re.findall(_VARIABLE, text)]
    for name, text in (*named.items(), *((name, environ.get(name, "")) for name in used)):
        if re.search(_SECRET_NAME, name):
            filled = re.sub(_VARIABLE, lambda found: environ.get(found[1], ""), text)
            yield re.sub(r"^(Bearer|Basic) ", "", filled)


def require_shareable(server: McpServer) -> None:
    """Raises UsageError if its settings spell out a secret, instead of naming a variable."""
    for name, text in _named_values(server.transport):
        defaults = [default for _, default in re.findall(_VARIABLE, text)]
        if re.search(_SECRET_NAME, name) and text and (not defaults or any(defaults)):
            raise UsageError(
                phrase(
                    "The value of {name} looks like a secret, and .mcp.json is shared. Write "
                    "'{variable}' in its place, with the single quotes, or leave out --project.",
                    name=name,
                    variable="${VAR}",
                )
            )


def _named_values(transport: LocalCommand | HttpEndpoint) -> Iterator[tuple[str, str]]:
    """Its headers or variables, and what has a name within an address or the arguments."""
    named, others = _given_to(transport)
    yield from named.items()
    for flag, text in pairwise(others):
        if re.fullmatch(r"--[\w-]+", flag) and not text.startswith("-"):
            yield flag, text
    for text in (*named.values(), *others):
        yield from re.findall(r"([\w-]+)(?:=|: )(?=([^&]*))", text)
        yield from (("password", each) for each in re.findall(r"://[^/:@]*:([^/@]+)@", text))


def _given_to(transport: LocalCommand | HttpEndpoint) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """The values that have a name, and the others."""
    if isinstance(transport, LocalCommand):
        return transport.env, transport.args
    return {**transport.headers, "client_secret": transport.client_secret or ""}, (transport.url,)


def _holds_key(text: str, keys: Collection[str]) -> bool:
    return any(key in text if len(key) >= MIN_SECRET_CHARS else key == text.strip() for key in keys)


def _changed(
    transport: LocalCommand | HttpEndpoint, change: Callable[[str], str]
) -> LocalCommand | HttpEndpoint:
    if isinstance(transport, LocalCommand):
        return LocalCommand(
            change(transport.command),
            tuple(map(change, transport.args)),
            {name: change(text) for name, text in transport.env.items()},
            transport.cwd and change(transport.cwd),
        )
    return replace(
        transport,
        url=change(transport.url),
        headers={name: change(text) for name, text in transport.headers.items()},
        client_id=transport.client_id and change(transport.client_id),
        client_secret=transport.client_secret and change(transport.client_secret),
    )
