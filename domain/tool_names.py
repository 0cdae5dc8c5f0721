"""Which tool a model means when it calls one by a name that is not quite right."""

import re
from collections.abc import Iterable

_TEMPLATE_TOKEN = r"<\|(?:channel|constrain)\|>\w*|<function=|<[^<>=]{1,40}>"
_PREFIXES = {"function", "functions", "tool", "tools", "defaultapi", "to", "ama"}
"""What chat templates and other APIs put before a name, as in `to=functions.read`."""
_MAX_NAME_CHARS = 200


def tool_meant(name: str, tools: Iterable[str]) -> str | None:
    """The only tool that `name` can stand for; None if there is none, or more than one."""
    if len(name) > _MAX_NAME_CHARS:
        return None
    words = [_plain(word) for word in re.findall(r"[\w-]+", re.sub(_TEMPLATE_TOKEN, " ", name))]
    if len(words) > 1:
        # A number is the call's position, as in `functions.read:0`.
        words = [word for word in words if word not in _PREFIXES and not word.isdecimal()]
    matches = [tool for tool in tools if {_plain(tool)} == set(words)]
    return matches[0] if len(matches) == 1 else None


def _plain(word: str) -> str:
    return re.sub("[_-]", "", word).lower()
