"""Skills and prompt templates, and the text that a slash command stands for."""

import itertools
import re
from collections.abc import Sequence

from ama.domain.phrase import phrase
from ama.domain.value import value

_PLACEHOLDER = (
    r"\$(?P<all>ARGUMENTS\b(?!\[\d)|\{ARGUMENTS})|\$ARGUMENTS\[(?P<index>\d{1,2})]"
    r"|\$(?P<bare>@|[1-9]\d?(?![a-zA-Z\d]|[.,]\d))"
    r"|\$\{(?P<braced>[1-9]\d?|@)(?::-(?P<default>[^}]*))?}|\$\{@:(?P<start>\d{1,3})}"
)
_SKILL_OPENING = r'<skill name="([^"\n]+)" location='
_USED_EARLIER = "This skill was in use before the summary. Keep to it where it still applies."
_WORD = r"""(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))\s*"""


@value
class Skill:
    """Instructions for one kind of task, which the model reads when they fit."""

    name: str
    description: str
    location: str
    body: str
    folder: str = ""
    """Where its files really are, with links resolved."""
    is_offered: bool = True
    """Whether the model is told of it. If not, only the user can call it."""

    def expand(self, arguments: str) -> str:
        words = ["".join(each) for each in re.findall(_WORD, arguments)]

        def fill(found: re.Match[str]) -> str:
            return "".join(words[int(found[1]) :][:1]) if found[1] else arguments

        return self._wrapped(re.sub(r"\$ARGUMENTS(?:\[(\d{1,2})])?", fill, self._text), arguments)

    def restored(self) -> str:
        return self._wrapped(self._text, _USED_EARLIER)

    def pointer(self) -> str:
        return self._wrapped("Read its file again before you rely on it.", _USED_EARLIER)

    @property
    def _text(self) -> str:
        return self.body.replace("${CLAUDE_SKILL_DIR}", self.folder)

    def _wrapped(self, body: str, after: str) -> str:
        opening = f'<skill name="{self.name}" location="{self.location}">'
        return f"{opening}\n{body}\n</skill>\n\n{after}".rstrip()


def skill_named_in(prompt: str) -> str | None:
    """The name of the skill that a prompt was expanded from."""
    found = re.match(_SKILL_OPENING, prompt)
    return found[1] if found else None


def as_typed(prompt: str) -> str:
    """A skill's text, folded back into the command that it came from."""
    found = re.match(rf"{_SKILL_OPENING}.*?\n</skill>(?:\n\n|\Z)", prompt, re.DOTALL)
    return f"/skill:{found[1]} {prompt[found.end() :]}".rstrip() if found else prompt


@value
class Template:
    """A prompt file, which becomes a slash command."""

    name: str
    description: str
    body: str

    def expand(self, arguments: str) -> str:
        """The body with its placeholders filled, then any arguments that none of them took."""
        # Not shlex: prose has lone apostrophes, and Windows paths have backslashes.
        words = list(re.finditer(_WORD, arguments))
        unused = dict(enumerate(words))
        named = {each["bare"] or each["braced"] for each in re.finditer(_PLACEHOLDER, self.body)}

        def take(start: int, stop: int | None = None) -> str:
            for position in range(len(words))[start:stop]:
                unused.pop(position, None)
            return " ".join("".join(word.groups("")) for word in words[start:stop])

        def fill(found: re.Match[str]) -> str:
            name = found["bare"] or found["braced"]
            if found["all"]:
                unused.clear()
                return arguments
            if found["index"]:
                return take(int(found["index"]), int(found["index"]) + 1)
            if found["start"]:
                return take(max(0, int(found["start"]) - 1))
            if name == "@":
                return take(0) or found["default"] or ""
            if found["bare"] and not named.issuperset(map(str, range(1, int(name)))):
                return found[0]  # `$5` without `$1` to `$4` is a price.
            return take(int(name) - 1, int(name)) or found["default"] or ""

        text = re.sub(_PLACEHOLDER, fill, self.body)
        rest = "".join(word[0] for word in unused.values())
        return f"{text}\n\n{rest}".rstrip()


def from_claude_command(body: str) -> str:
    """A command file of Claude Code's counts its arguments from `$0` if it has one."""
    for index in itertools.count():
        body, found = re.subn(rf"\${index}(?![a-zA-Z\d]|[.,]\d)", f"$ARGUMENTS[{index}]", body)
        if not found:
            break
    return body


INIT = Template(
    "init",
    phrase("Draft an AGENTS.md for this project"),
    "Write an AGENTS.md in the working folder, for coding agents that are new to this project. "
    "First study the README, the build and CI files and some of the code. Then give the commands "
    "that build, test and lint it, how to run one test, the layout, and the conventions and traps "
    "that the code does not make plain. State only what you found, in under 60 lines. If an "
    "AGENTS.md exists, improve it and keep what is still true. Carry over what matters from any "
    "CLAUDE.md, GEMINI.md or Cursor rules, since AGENTS.md is read in their place.",
)


def skills_section(skills: Sequence[Skill]) -> str:
    lines = [f"- {s.name}: {s.description} ({s.location})" for s in skills if s.is_offered]
    lead = "Skills. When one fits the task, read its file first and follow it:"
    return "\n".join((lead, *lines)) if lines else ""
