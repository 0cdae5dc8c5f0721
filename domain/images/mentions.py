"""The image files that a typed line points to."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

_MAX_PATH_CHARS = 1024
_MAX_WORDS_IN_PATH = 12
_EXTENSION = r"(?i)\.(?:png|jpe?g|gif|webp)(?![\w/\\-]|\.\w)"


def image_mentions(line: str, exists: Callable[[str], bool]) -> list[str]:
    """Paths that end like an image and that `exists` knows, in order and once each.

    They may follow `@`, be quoted, hold plain or escaped spaces, or be `file://` URLs.
    """
    found: dict[str, None] = {}
    floor = 0
    for extension in re.finditer(_EXTENSION, line):
        end = extension.end()
        text = line[max(floor, end - _MAX_PATH_CHARS) : end].rpartition("\n")[2]
        if path := next(filter(exists, _readings(text)), None):
            found[path] = None
            floor = end
    return list(found)


def _readings(text: str) -> Iterator[str]:
    """Every path that `text` may end in, longest first."""
    starts = [0, *(edge.end() for edge in re.finditer(r"[\s@'\"`(\[<,]", text))]
    for start in starts[-_MAX_WORDS_IN_PATH:]:
        written = text[start:]
        if written.startswith("file://"):
            path = unquote(written.removeprefix("file://").removeprefix("localhost"))
            yield re.sub(r"^/(?=[A-Za-z]:)", "", path).replace("\0", "")
        elif "\0" not in written:
            yield written
            if "\\" in written:
                yield re.sub(r"'\\(')'|\\(.)", r"\1\2", written)
