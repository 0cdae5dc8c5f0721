"""One allow or deny rule: `tool` or `tool(pattern)`."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from ama.domain.errors import ConfigError

RULE_SYNTAX = r"([\w*?.:-]+)(?:\((?!\s*\)$)([^\0]+)\))?"
NOT_A_RULE = (
    "is not a permission rule. Write tool or tool(pattern), "
    "such as bash(git status*) or write(docs/**)"
)


class Rule(NamedTuple):
    text: str
    tool: str
    pattern: str | None

    def names(self, *tools: str) -> bool:
        return any(fnmatchcase(tool.lower(), self.tool) for tool in tools)

    def fits_command(self, command: str) -> bool:
        if self.pattern is None:
            return True
        # A bracket is text in a command, unless it escapes a wildcard.
        pattern = re.sub(r"(\[[*?\[]\])|\[", lambda found: found[1] or "[[]", self.pattern)
        # `git diff *` means any arguments, and so also none.
        return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    found = re.fullmatch(RULE_SYNTAX, text.strip())
    if not found:
        raise ConfigError(f"{text!r} {NOT_A_RULE}.")
    return Rule(text, found[1].lower(), found[2])
