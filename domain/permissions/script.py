"""A shell command, taken apart into everything that it would run."""

import re
import shlex
from collections.abc import Callable, Sequence

from ama.domain.value import value

# Programs that only print some form of their input.
_FILTERS = ("cat", "cut", "egrep", "grep", "head", "jq", "nl", "rg", "tail", "tr", "wc")
# Built-ins that change the folder, variables or options for the commands after them.
_STATE_CHANGERS = re.compile(
    r"|\.|alias|cd|declare|enable|exec|export|getopts|hash|let|local|mapfile|popd|pushd|read"
    r"|readarray|readonly|set|shift|shopt|source|typeset|umask|unset"
)


@value
class Segment:
    """One simple command."""

    text: str
    """As written, with its variable assignments and without its redirections."""
    words: tuple[str, ...]
    """The program and its arguments, unquoted. Expansions stay as written."""
    stdin: str | None = None
    """The here-document or here-string."""
    piped: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        """For git, they start at the subcommand."""
        at = 1
        while self.program == "git" and at < len(self.words) and self.words[at].startswith("-"):
            at += 2 if self.words[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
        return self.words[at:]

    @property
    def spellings(self) -> tuple[str, ...]:
        """The forms in which a deny rule may name it."""
        tails = (self.words[1:], self.arguments)
        return (self.text, " ".join(self.words), *(" ".join((self.program, *t)) for t in tails))

    @property
    def is_filter(self) -> bool:
        if self.program in ("sort", "uniq"):  # With an operand or -o, these write a file.
            return all(re.fullmatch(r"-[^o]+", word) for word in self.arguments)
        return self.program in _FILTERS

    @property
    def changes_state(self) -> bool:
        return bool(_STATE_CHANGERS.fullmatch(self.program)) or self.words[:2] == ("printf", "-v")


@value
class Redirect:
    target: str
    writes: bool


@value
class Script:
    """Every simple command and redirection in a shell command, at any depth."""

    segments: tuple[Segment, ...] = ()
    redirects: tuple[Redirect, ...] = ()
    substitutes: bool = False
    understood: bool = True
    sets_context: bool = False
    """It gives commands input, variables or arguments that their own text does not show."""
    bindings: tuple[tuple[str, str], ...] = ()
    """Each variable and a word that an assignment or a `for` loop gives it."""


def combined(scripts: Sequence[Script]) -> Script:
    return Script(
        tuple(segment for script in scripts for segment in script.segments),
        tuple(redirect for script in scripts for redirect in script.redirects),
        any(script.substitutes for script in scripts),
        all(script.understood for script in scripts),
        any(script.sets_context for script in scripts),
        tuple(binding for script in scripts for binding in script.bindings),
    )


ParseShell = Callable[[str], Script]


def segment_of(words: tuple[str, ...]) -> Segment:
    return Segment(shlex.join(words), words)


def is_literal(word: str) -> bool:
    """False if only the shell can tell what the word will be."""
    return word in ("[", "[[") or not re.search(r"[$`*?\[{]|^[<>]\(", word)


def parse_plain(command: str) -> Script:
    """A minimal parser, which understands only one command made of bare words."""
    if not re.fullmatch(r"[\w ./:@%+,-]*", command):
        return Script((Segment(command, tuple(command.split())),), understood=False)
    return Script((Segment(command.strip(), tuple(command.split())),))
