"""A shell command, taken apart into everything that it would run."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple


class Segment(NamedTuple):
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
    def spellings(self) -> tuple[str, ...]:
        return (self.text, " ".join(self.words), " ".join((self.program, *self.words[1:])))


class Redirect(NamedTuple):
    target: str
    writes: bool


class Script(NamedTuple):
    segments: tuple[Segment, ...] = ()
    redirects: tuple[Redirect, ...] = ()
    substitutes: bool = False
    understood: bool = True

    def joined(self, other: "Script") -> "Script":
        return Script(
            self.segments + other.segments,
            self.redirects + other.redirects,
            self.substitutes or other.substitutes,
            self.understood and other.understood,
        )


ParseShell = Callable[[str], Script]


def segment_of(words: tuple[str, ...]) -> Segment:
    return Segment(shlex.join(words), words)


def is_literal(word: str) -> bool:
    """False if only the shell can tell what the word will be."""
    return word in ("[", "[[") or not re.search(r"[$`*?\[{]|^[<>]\(", word)


def parse_plain(command: str) -> Script:
    """The parser of last resort: it understands one command made of bare words."""
    if not re.fullmatch(r"[\w ./:@%+,-]*", command):
        return Script((Segment(command, tuple(command.split())),), understood=False)
    return Script((Segment(command.strip(), tuple(command.split())),))
