"""The commands that only look, and what each of them would read.

This reads a small part of the shell's language by itself: plain words, quotes, `*`, pipes and
lists. Anything else, such as a variable or a redirection to a file, is not looking.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Literal

from ama.domain.value import value

MAX_COMMAND_CHARS = 4000
_MAX_STARS = 3


@value
class Syntax:
    """The ways in which one program may be called. The options are regular expressions."""

    reads: Literal["nothing", "names", "files", "git"]
    flags: str = ""
    counts: str = ""
    """The options that a number follows."""
    texts: str = ""
    """The options that any one word follows."""
    first: str = ""
    """What the first operand must be, where it is a pattern or script rather than a path."""


_HEAD = Syntax("files", r"-\d+|-[nc]\+?\d+|-[qv]", "-[nc]")
_CONTEXT = r"-[ABCm]\d+|--color=never"
_DIFF = r"-[pwb]|-U\d+|--(patch|stat|shortstat|numstat|name-only|name-status|no-color|no-ext-diff)"
# %G in a format runs gpg.
_COMMITS = (
    rf"{_DIFF}|-s|-n?\d+|--(oneline|decorate|no-patch|abbrev-commit)|--date=[\w-]+"
    r"|--(format|pretty)=[^G]*"
)
USAGES = {
    "cat": Syntax("files", "-[nbsAevt]+"),
    "echo": Syntax("nothing", "-[ne]|-{3,}.*"),
    "find": Syntax(
        "names", "-(not|o|a|print|prune|empty)", "-(max|min)depth", "-(i?name|path|type)"
    ),
    "grep": Syntax(
        "files",
        rf"-[rnilLvwxcoqshHEFI]+|{_CONTEXT}|--(include|exclude-dir)=.+",
        "-[ABCm]",
        "-e",
        first=".*",
    ),
    "head": _HEAD,
    "ls": Syntax("names", "-[1aAdFhlrRSt]+"),
    "nl": Syntax("files", "-ba"),
    "pwd": Syntax("nothing"),
    "rg": Syntax("files", rf"-[nNilvwxcoqSF]+|--files|{_CONTEXT}", "-[ABCm]", "-[egt]", first=".*"),
    "sed": Syntax("files", "-n", first=r"((\d+|\$)(,(\d+|\$))?p;?)+"),
    "sort": Syntax("files", "-[nrufh]+"),
    "tail": _HEAD,
    "wc": Syntax("files", "-[lwcm]+"),
    "git branch": Syntax("nothing", "-[arv]+|--(all|list|show-current)"),
    "git diff": Syntax("git", f"{_DIFF}|--(cached|staged)"),
    "git log": Syntax(
        "git",
        rf"{_COMMITS}|--(all|graph|reverse|no-merges)|--(author|grep|since|until)=.+",
        "-n",
    ),
    "git ls-files": Syntax("names", "-[cmo]|--(others|exclude-standard)"),
    "git show": Syntax("git", _COMMITS),
    "git status": Syntax("names", "-[sb]+|-u(no|all)?|--(short|branch|porcelain)"),
}

_WORD = r"""(?:[\w./:@%+,=^~*-]|'[^']*'|"(?:[^"$`\\]|\\[^$`\n]|\$(?="))*+")++"""
_TOKEN = rf"[ \t]*(?:(?:2>&1|2?> ?/dev/null)(?![^ ;|&\n])|(&&|\|\||[|;\n])|({_WORD})(?![<>]))"

Expand = Callable[[str], Sequence[str]]
"""The paths that a word with `*` in it matches."""


@value
class Word:
    text: str
    is_glob: bool = False


@value
class Look:
    """One call of a program in USAGES."""

    name: str
    options: tuple[str, ...]
    """One that takes a word is joined to it."""
    operands: tuple[str, ...]
    """Without the pattern or script, and with `--` if it was given."""
    late_options: tuple[str, ...] = ()
    """The words of options that follow an operand. Some systems take them for paths."""

    @property
    def reads(self) -> str:
        return USAGES[self.name].reads

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(each for each in self.operands if each != "--")

    @property
    def is_recursive(self) -> bool:
        has_flag = any(re.fullmatch(r"-(?!e)\w*r\w*", each) for each in self.options)
        return self.name == "rg" or (self.name == "grep" and has_flag)

    def values(self, option: str) -> list[str]:
        return [each.removeprefix(option) for each in self.options if each.startswith(option)]


def split_commands(command: str) -> tuple[list[str], list[list[Word]]] | None:
    """The folders of a leading `cd … &&`, and the commands after it. None if it is not plain."""
    command, at = command.strip(" \t\n"), 0
    if len(command) > MAX_COMMAND_CHARS or "\0" in command:
        return None
    folders: list[str] = []
    commands: list[list[Word]] = [[]]
    while at < len(command):
        if not (token := re.compile(_TOKEN).match(command, at)):
            return None
        at, words = token.end(), commands[-1]
        if token[2]:
            if not (word := _word(token[2])):
                return None
            words.append(word)
        elif token[1] == "&&" and len(commands) == 1 and _is_move(words):
            folders.append(words[1].text)
            words.clear()
        elif token[1]:
            commands.append([])
    return folders, [words for words in commands if words]


def look_of(words: Sequence[Word], expand: Expand) -> Look | None:
    """None unless the program and every one of its arguments are known to be harmless."""
    if [word.text for word in words[:2]] == ["git", "--no-pager"]:
        words = [words[0], *words[2:]]
    length = 2 if words[0].text == "git" else 1
    name = " ".join(word.text for word in words[:length])
    if name not in USAGES or " " in words[0].text:
        return None
    usage, rest = USAGES[name], iter(words[length:])
    options: list[str] = []
    late: list[str] = []
    operands: list[Word] = []
    for word in rest:
        if word.text == "--" and name.startswith("git "):
            operands += (word, *rest)
        elif word.text.startswith("-"):
            if not (option := _option(word, usage, lambda: next(rest, None), expand)):
                return None
            options.append("".join(option))
            late += option if operands else ()
        else:
            operands.append(word)
    if usage.first and not any(each.startswith(("-e", "--files")) for each in options):
        if not operands or not _is_fixed(operands[0], usage.first, expand):
            return None
        del operands[0]
    paths = [path for w in operands for path in (w.is_glob and expand(w.text)) or [w.text]]
    # A file's name could pass for an option, and an operand of `git branch` makes a branch.
    if any(p.startswith("-") for p in paths if p != "--") or (name == "git branch" and paths):
        return None
    if paths.count("--") != operands.count(Word("--")):
        return None
    return Look(name, tuple(options), tuple(paths), tuple(late))


def only_filters(text: str) -> bool:
    """Whether a simple command, such as `tail -5`, prints a form of its input and opens no file."""
    folders, commands = split_commands(text) or ([], [])
    if folders or len(commands) != 1 or any(word.is_glob for word in commands[0]):
        return False
    look = look_of(commands[0], lambda pattern: ())
    if look is None or look.reads != "files":
        return False
    return not (look.operands or look.late_options or look.is_recursive)


def _word(written: str) -> Word | None:
    unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", "'", written)
    is_glob = "*" in unquoted
    # Shells differ on whether `.*` matches `..`, and on what `**` means.
    is_unsure_glob = is_glob and re.search(r"'|\*\*|(^|/)\.[^/]*\*", unquoted)
    if is_unsure_glob or unquoted.count("*") > _MAX_STARS or re.search(r"(^|[=:])~", unquoted):
        return None
    return Word(shlex.split(written)[0], is_glob)


def _is_move(words: Sequence[Word]) -> bool:
    if len(words) != 2 or words[0].text != "cd" or words[1].is_glob:
        return False
    # `cd` takes `..` from the path as written, and not from where its links lead.
    return words[1].text[:1] not in ("", "-") and ".." not in words[1].text.split("/")


def _option(
    word: Word, usage: Syntax, take_next: Callable[[], Word | None], expand: Expand
) -> tuple[str, ...] | None:
    if _is_fixed(word, usage.flags, expand):
        return (word.text,)
    for options, follows in ((usage.counts, r"\+?\d+"), (usage.texts, ".+")):
        if re.fullmatch(options, word.text):
            given = take_next()
            return (word.text, given.text) if given and _is_fixed(given, follows, expand) else None
    return None


def _is_fixed(word: Word, pattern: str, expand: Expand) -> bool:
    """Whether it fits the pattern and reaches the program as it is."""
    return bool(re.fullmatch(pattern, word.text)) and not (word.is_glob and expand(word.text))
