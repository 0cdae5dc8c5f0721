"""Splits the input into lines, and parses each line as a command."""

import codecs
import json
from typing import Any

from pydantic_core import from_json

from ama.domain.errors import UsageError
from ama.domain.text import well_formed
from ama.domain.units import MB

MAX_LINE_BYTES = 64 * MB
MAX_NESTING = 200

Line = bytes | UsageError


class LineSplitter:
    """A line is refused as it passes the limit, and the rest of it is dropped as it comes."""

    def __init__(self, max_bytes: int = MAX_LINE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._line: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> list[Line]:
        """An empty chunk is the end of the input, which ends the last line too."""
        *ended, begun = (chunk or b"\n").split(b"\n")
        lines: list[Line] = []
        for piece in ended:
            lines += self._extend(piece)
            if self._line and not self._line.isspace():
                lines.append(bytes(self._line))
            self._line = bytearray()
        return lines + self._extend(begun)

    def _extend(self, piece: bytes) -> list[Line]:
        if self._line is None:
            return []
        if len(self._line) + len(piece) <= self._max_bytes:
            self._line += piece
            return []
        self._line = None
        return [UsageError(f"The line is past the limit of {self._max_bytes >> 20} MB. Send less.")]


def parse_line(line: Line) -> dict[str, Any]:
    """Returns a JSON object that has a `type`. Raises UsageError for anything else."""
    if isinstance(line, UsageError):
        raise line
    try:
        value = _loaded(line.removeprefix(codecs.BOM_UTF8).decode())
    except UnicodeDecodeError:
        raise UsageError("The line is not valid UTF-8. Encode it so.") from None
    except (ValueError, RecursionError) as error:
        problem = (
            f"is nested past {MAX_NESTING} levels" if "recursion" in str(error) else "is not JSON"
        )
        raise UsageError(f"The line {problem}: {error}. Send one object a line.") from None
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        raise UsageError('A command is an object with a "type", such as {"type":"get_state"}.')
    return value


def _loaded(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if "hex escape" not in str(error):
            raise
    # JavaScript writes half an emoji as an escape, which the fast parser refuses.
    mended = well_formed(json.dumps(json.loads(text), ensure_ascii=False))
    return from_json(mended, allow_inf_nan=False)
