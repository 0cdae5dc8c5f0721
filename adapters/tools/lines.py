"""Tool results that are made of lines: cutting them to size, and adding notes."""

from collections.abc import Iterable

from ama.application.ports.tools import ToolOutput
from ama.domain.conversation.messages import Content, Text
from ama.domain.secrets import Secrets

LINE_CUT = "… [line cut]"


def clip_line(line: str, max_chars: int, secrets: Secrets) -> str:
    """Masks first, so that the cut leaves no half of a secret."""
    masked = secrets.mask(line)
    return masked if len(masked) <= max_chars else masked[:max_chars] + LINE_CUT


def take(lines: Iterable[str], limit: int, max_chars: int) -> tuple[list[str], bool]:
    """The first lines that fit, at least one, and whether there were more."""
    taken: list[str] = []
    for line in lines:
        max_chars -= len(line) + 1
        if len(taken) >= limit or (taken and max_chars < 0):
            return taken, True
        taken.append(line)
    return taken, False


def with_notes(lines: list[str], *notes: str) -> Content:
    return (Text("\n".join([*lines, *(f"[{note}]" for note in notes if note)])),)


def listing(lines: list[str], *notes: str, **details: str) -> ToolOutput:
    """What was read or found. `lines` in its details lets a face show just the count."""
    return ToolOutput(with_notes(lines, *notes), details={"lines": len(lines), **details})
