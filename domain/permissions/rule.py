"""One allow or deny rule: `tool` or `tool(pattern)`."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase, with_commas
from ama.domain.tool_spellings import tools_in_rule
from ama.domain.value import value

RULE_SYNTAX = r"([\w*?.:-]+)(?:\((?!\s*\)$)([^\0]+)\))?"
NOT_A_RULE = phrase(
    "is not a permission rule. Write tool or tool(pattern), such as bash(git status*) or "
    "write(docs/**)"
)
_TOOLS_WITH_PATTERNS = ("read", "write", "edit", "bash", "grep", "glob", "ls", "mcp")
_NEAR_MISS_SIMILARITY = 0.8


@value
class Rule:
    text: str
    tools: tuple[str, ...]
    pattern: str | None

    def names(self, *tools: str) -> bool:
        return any(fnmatchcase(tool.lower(), name) for tool in tools for name in self.tools)

    @property
    def has_wildcard(self) -> bool:
        return self.pattern is None or bool(
            re.search(r"[*?]", re.sub(r"\[[*?]]", "", self.pattern))
        )

    @property
    def path_patterns(self) -> tuple[str, ...]:
        """The readings of the pattern as a path, likeliest first.

        Claude Code capitalises tool names, and there `/docs` starts at the project.
        """
        if self.pattern is None:
            return ()
        from_project = self.text[0].isupper() and re.match(r"/(?!/)", self.pattern)
        return (f".{self.pattern}", self.pattern) if from_project else (self.pattern,)

    def fits_command(self, command: str) -> bool:
        if self.pattern is None:
            return True
        # A bracket is text in a command, unless it escapes a wildcard.
        pattern = re.sub(r"(\[[*?\[]\])|\[", lambda found: found[1] or "[[]", self.pattern)
        if fnmatchcase(command, pattern):
            return True
        # `git diff *` and `git diff:*` mean any arguments, and so also none.
        return pattern.endswith((" *", ":*")) and fnmatchcase(f"{command} ", f"{pattern[:-2]} *")


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    found = re.fullmatch(RULE_SYNTAX, text.strip())
    if not found:
        raise ConfigError(phrase("{text!r} {problem}.", text=text, problem=NOT_A_RULE))
    if found[1].startswith("mcp__") and not found[2]:  # Claude Code's `mcp__server__tool`
        return Rule(found[0], ("mcp",), found[1].removeprefix("mcp__").replace("__", "/", 1))
    return Rule(found[0], tools_in_rule(found[1]), found[2])


def require_effective(text: str, tools: Collection[str]) -> None:
    """Refuse a guarding rule that would stop nothing, though its author expects it to.

    A name that is unlike any of `tools` passes: it may be for a host that is not loaded now.
    """
    rule = parse_rule(text)
    if rule.pattern and re.match(r"[^(]*\)[\s,|]+[\w*]+\(", rule.pattern):
        raise ConfigError(
            phrase("{text!r} holds several rules. Give each one separately.", text=text)
        )
    if rule.pattern and not rule.names(*_TOOLS_WITH_PATTERNS):
        raise ConfigError(
            phrase(
                "{text!r} would never match: only {choices} take a pattern. Name one of those, or "
                "leave the pattern out.",
                text=text,
                choices=with_commas(_TOOLS_WITH_PATTERNS),
            )
        )
    if not rule.pattern and not rule.names(*tools):
        from difflib import get_close_matches

        for meant in get_close_matches(rule.tools[0], tools, 1, _NEAR_MISS_SIMILARITY):
            raise ConfigError(
                phrase("{text!r} names no tool. Write '{meant}'.", text=text, meant=meant)
            )
