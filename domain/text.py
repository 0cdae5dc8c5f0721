"""Making text and addresses safe to store and show."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit


def is_url(text: str, schemes: tuple[str, ...] = ("http", "https")) -> bool:
    try:
        parts = urlsplit(text)
        reachable = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and text.isprintable() and " " not in text


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def shown(url: str) -> str:
    """The address without what may be secret in it: its user, password and query."""
    scheme, slashes, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return scheme + slashes + authority.rpartition("@")[2] + slash + path


_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # with direction overrides
_CONTROL = (
    r"\x1b[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # OSC, DCS and kin, with their payload
    r"|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    f"|{_CHARACTER}"
)


def well_formed(text: str) -> str:
    """Join surrogate pairs and turn lone halves into U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Remove whatever a terminal would obey instead of showing."""
    is_clean = text.isprintable() or not re.search(_CHARACTER, text)
    return text if is_clean else re.sub(_CONTROL, "", text)


def spelled_out(line: str) -> str:
    """With invisible characters as escapes, so that nobody approves what they cannot see."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)


def backticks(text: str, at_least: int) -> str:
    """A run of backticks that is longer than any in the text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot end."""
    fence = backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def camel_case(name: str) -> str:
    """A field's name as JSON spells it."""
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


def clip_middle(text: str, max_chars: int) -> str:
    """The text without its middle, if it is too long: 70% of what stays is its start."""
    if len(text) <= max_chars:
        return text
    head = max_chars * 7 // 10
    tail = text[len(text) - (max_chars - head) :]
    return f"{text[:head]}\n[… {len(text) - max_chars} characters left out …]\n{tail}"


def map_strings(data: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON-like data with every string changed, keys included."""
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {
            change(key) if isinstance(key, str) else key: map_strings(item, change)
            for key, item in data.items()
        }
    if isinstance(data, list | tuple):
        return [map_strings(item, change) for item in data]
    return data
