"""What an editor sends, as ama's values: folders, prompts and MCP servers."""

import base64
import os
import re
from collections.abc import Sequence
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema

from ama.domain.errors import UsageError
from ama.domain.mcp.server import HttpEndpoint, LocalCommand, McpServer, usable_name
from ama.domain.phrase import phrase
from ama.domain.text import fenced

_LOCAL_FILE = r"file:(//(localhost)?/|/(?!/))"


def folder(cwd: str) -> str:
    if not os.path.isabs(cwd):
        raise UsageError(phrase("The folder {cwd!r} is relative. Give its absolute path.", cwd=cwd))
    if not os.path.isdir(cwd):
        raise UsageError(phrase("There is no folder {cwd!r}. Open one that exists.", cwd=cwd))
    return os.path.realpath(cwd)


def text_and_images(blocks: Sequence[object]) -> tuple[str, list[bytes]]:
    """A link becomes its path, which the model may read. An embedded file follows the words."""
    words: list[str] = []
    files: list[str] = []
    images: list[bytes] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                words.append(text)
            case schema.ImageContentBlock(data=data):
                images.append(_decoded(data))
            case schema.ResourceContentBlock(uri=uri):
                words.append(_named(uri))
            case schema.EmbeddedResourceContentBlock(
                resource=schema.TextResourceContents() as file
            ):
                words.append(_named(file.uri))
                files.append(f"{_named(file.uri)}:\n{fenced(file.text)}")
            case schema.EmbeddedResourceContentBlock(
                resource=schema.BlobResourceContents() as blob
            ):
                words.append(_named(blob.uri))
                if (blob.mime_type or "").startswith("image/"):
                    images.append(_decoded(blob.blob))
            case _:
                raise UsageError(phrase("ama takes no audio. Send text, images or files."))
    return "\n\n".join([_joined(words), *files]), images


def mcp_servers(servers: Sequence[object] | None) -> tuple[McpServer, ...]:
    return tuple(map(_mcp_server, servers or ()))


def _mcp_server(server: object) -> McpServer:
    match server:
        case schema.McpServerStdio(name=name, command=command, args=args, env=env):
            variables = {each.name: each.value for each in env}
            return McpServer(usable_name(name), LocalCommand(command, tuple(args), variables))
        case schema.HttpMcpServer(name=name, url=url, headers=headers):
            fields = {each.name: each.value for each in headers}
            return McpServer(usable_name(name), HttpEndpoint(url, fields))
    raise UsageError(
        phrase("ama reaches MCP servers over stdio or HTTP. Leave out those of other kinds.")
    )


def _joined(pieces: Sequence[str]) -> str:
    """With a space wherever two pieces would otherwise run together."""
    spaced: list[str] = []
    for piece in filter(None, pieces):
        touches = spaced and not (spaced[-1][-1].isspace() or piece[0].isspace())
        spaced.append(f" {piece}" if touches else piece)
    return "".join(spaced)


def _named(uri: str) -> str:
    if not re.match(_LOCAL_FILE, uri):
        return uri
    parts = urlsplit(uri)
    lines = f"#{parts.fragment}" if parts.fragment else ""
    return f"@{url2pathname(parts.path)}{lines}"


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        raise UsageError(phrase("An image is not valid base64. Attach it again.")) from None
