"""The `read` tool: a page of a text file, or an image."""

import asyncio
import io
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, TextIO

from ama.adapters.tools.change import MAX_FILE_MB
from ama.adapters.tools.specs import Read
from ama.adapters.tools.text_file import (
    BOM,
    HEAD_BYTES,
    LINE_CUT,
    clip_line,
    encoding_of,
    has_undecoded,
    listing,
    open_regular,
    take,
    with_notes,
)
from ama.adapters.tools.workspace import ALL_LINES, END, MAX_LINES, MAX_SCRIPT_CHARS, Workspace
from ama.application.ports.tools import PlannedCall, ToolContext, ToolOutput
from ama.domain.conversation.messages import Text
from ama.domain.conversation.pruned import COPY_SUFFIX
from ama.domain.conversation.reads import numbered
from ama.domain.errors import ToolError, UsageError
from ama.domain.images.header import image_header, mime_type_of
from ama.domain.models.model import Model
from ama.domain.permissions.action import Action
from ama.domain.text import well_formed
from ama.domain.units import MB

MAX_LINE_CHARS = 2000
TIME_LIMIT_S = 10
_CHUNK_CHARS = 128 * 1024
_IMAGE_HEAD_BYTES = MB
_NOT_UTF8 = "The file is not UTF-8, so some of it is shown wrongly. iconv can show it as it is."


def plan_read(arguments: Read, workspace: Workspace) -> PlannedCall:
    path = workspace.resolve(arguments.path)

    def read(context: ToolContext) -> tuple[ToolOutput, range, os.stat_result]:
        with open_regular(path) as file:
            status = os.fstat(file.fileno())
            head = file.read(HEAD_BYTES)
            file.seek(0)
            if mime_type_of(head):
                return _view(file, path, context.model, workspace), range(0), status
            encoding = encoding_of(head, path)
            errors = "surrogateescape" if encoding == "utf-8" else "replace"
            text = io.TextIOWrapper(file, encoding, errors, newline="")
            if context.for_model or arguments != Read(arguments.path):
                return *_page(text, path, arguments, workspace, context), status
            return _whole(text, path, status.st_size), ALL_LINES, status

    async def run(context: ToolContext) -> ToolOutput:
        output, lines, status = await asyncio.to_thread(read, context)
        workspace.note_seen(path, status, lines)
        return output

    return PlannedCall(Action("read", "read", path), run)


def _view(file: BinaryIO, path: str, model: Model, workspace: Workspace) -> ToolOutput:
    header = image_header(file.read(_IMAGE_HEAD_BYTES))
    label = f"Image {workspace.shown(path)}"
    if header:
        label += f", {header.width}x{header.height}"
    if not model.accepts_images:
        return ToolOutput(with_notes([label], "The current model does not accept images."))
    try:
        return ToolOutput((Text(label), workspace.images().load(path, model)))
    except UsageError as error:
        raise ToolError(error.message) from error


def _whole(text: TextIO, path: str, size: int) -> ToolOutput:
    """Nothing is cut or added, since a script may write the text back."""
    if size > MAX_FILE_MB * MB:
        raise ToolError(f"{path} is over {MAX_FILE_MB} MB. Give offset and limit, or use bash.")
    content = text.read().removeprefix(BOM)
    _require_decoded([content], path)
    return ToolOutput((Text(content),), details={"lines": content.count("\n"), "path": path})


def _require_decoded(texts: list[str], path: str) -> None:
    if any(map(has_undecoded, texts)):
        raise ToolError(
            f"{path} is not UTF-8, so a script would lose some of its characters. "
            "Use bash: cp copies it, and iconv converts it."
        )


def _limits(workspace: Workspace, context: ToolContext) -> tuple[int, int, int]:
    """The most lines, characters in a line, and characters in all."""
    if not context.for_model:
        return END, MAX_SCRIPT_CHARS, MAX_SCRIPT_CHARS
    # Only a known window lets the loop cut a long page to the room that is left.
    max_chars = workspace.max_read_chars if context.model.context_window else workspace.max_chars
    return MAX_LINES, MAX_LINE_CHARS, max_chars


def _page(
    text: TextIO, path: str, arguments: Read, workspace: Workspace, context: ToolContext
) -> tuple[ToolOutput, range]:
    """The page, and the lines that it shows before anything is left out."""
    most_lines, line_chars, max_chars = _limits(workspace, context)
    first, limit = arguments.offset or 1, min(arguments.limit or most_lines, most_lines)
    if arguments.last_line:
        if arguments.last_line < first:
            raise ToolError("The last line comes before the first.")
        limit = min(limit, arguments.last_line - first + 1)
    kept_chars = line_chars + workspace.secrets.longest + _CHUNK_CHARS
    clipped = (
        clip_line(line, line_chars, workspace.secrets)
        for line in _lines(text, first - 1, kept_chars)
    )
    lines, more = take(clipped, limit, max_chars)
    # The copy of a pruned result comes back as it was. That of a read has its numbers already.
    if context.for_model and not path.endswith(COPY_SUFFIX):
        fitting, cut = take(numbered(lines, first), limit, max_chars)
        lines, more = numbered(lines[: len(fitting)], first), more or cut
    if not lines and first > 1:
        raise ToolError(f"The file has fewer than {first} lines. Use a smaller offset.")
    if not lines:
        return listing(context, [], "The file is empty.", path=path), ALL_LINES
    if not context.for_model:
        _require_decoded(lines, path)
    cut_lines = (number for number, line in enumerate(lines, first) if line.endswith(LINE_CUT))
    shown = range(first, next(cut_lines, first + len(lines) if more else END))
    is_short = more and (context.for_model or len(lines) < limit)
    output = listing(
        context,
        list(map(well_formed, lines)),
        _NOT_UTF8 if any(map(has_undecoded, lines)) else "",
        f"More follows: use offset={first + len(lines)}." if is_short else "",
        path=path,
        offset=first,
    )
    if more:
        output = replace(output, details={**output.details, "nextOffset": first + len(lines)})
    return output, shown


def _lines(text: TextIO, skip: int, kept_chars: int) -> Iterator[str]:
    """The lines after the first `skip`. Of a giant one, only the start is held."""
    deadline = time.monotonic() + TIME_LIMIT_S
    chunk, partial = text.read(_CHUNK_CHARS).removeprefix(BOM), ""
    while chunk:
        if time.monotonic() > deadline:
            raise ToolError(f"Reading that far took over {TIME_LIMIT_S} s. Use bash.")
        ends = chunk.count("\n")
        if ends < skip:
            skip -= ends
        elif ends or len(partial) < kept_chars:
            *whole, partial = (partial + chunk).split("\n")
            yield from (line.removesuffix("\r") for line in whole[skip:])
            skip = 0
        chunk = text.read(_CHUNK_CHARS)
    if partial:
        yield partial
