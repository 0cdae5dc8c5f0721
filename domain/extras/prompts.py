"""Skills and prompt templates, and the text that a slash command stands for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ama.domain.text import one_line

_PLACEHOLDER = r"\$(?:([1-9]\d?|@)|\{([1-9]\d?|@)(?::-([^}]*))?\}|\{@:(\d{1,3})\})"
_WORD = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""


class Skill(NamedTuple):
    name: str
    description: str
    location: str
    body: str

    def expand(self, arguments: str) -> str:
        opening = f'<skill name="{self.name}" location="{self.location}">'
        return f"{opening}\n{self.body}\n</skill>\n\n{arguments}".rstrip()


def as_typed(prompt: str) -> str:
    """A skill's text, folded back into the command that it came from."""
    found = re.match(
        r'<skill name="([^"\n]+)" location=.*?\n</skill>(?:\n\n|\Z)', prompt, re.DOTALL
    )
    return f"/skill:{found[1]} {prompt[found.end() :]}".rstrip() if found else prompt


class Template(NamedTuple):
    name: str
    description: str
    body: str

    def expand(self, arguments: str) -> str:
        # Not shlex: prose has lone apostrophes, and Windows paths have backslashes.
        words = ["".join(parts) for parts in re.findall(_WORD, arguments)]

        def value(found: re.Match[str]) -> str:
            if found[4]:
                return " ".join(words[max(0, int(found[4]) - 1) :])
            name = found[1] or found[2]
            given = words if name == "@" else words[int(name) - 1 : int(name)]
            return " ".join(given) or found[3] or ""

        text, placeholders = re.subn(_PLACEHOLDER, value, self.body)
        return text if placeholders else f"{text}\n\n{arguments}".rstrip()


def skills_section(skills: Sequence[Skill]) -> str:
    lines = [f"- {skill.name}: {skill.description} ({skill.location})" for skill in skills]
    lead = "Skills. When one fits the task, read its file first and follow it:"
    return "\n".join((lead, *lines)) if lines else ""


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The top-level text values of a YAML front matter, and what follows it."""
    found = re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if found is None:
        return {}, text.strip()
    values = {}
    for name, raw in re.findall(r"^([\w-]+):(.*(?:\n[ \t].*|\n(?=\n))*)", found[1], re.MULTILINE):
        value = one_line(re.sub(r"^\s*[|>][+-]?\s*\n", "", raw))
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        values[name] = value[1:-1] if quoted else value
    return values, text[found.end() :].strip()
