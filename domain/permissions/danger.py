"""Commands that a person must see first, whatever the mode and the rules."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, takewhile

from ama.domain.permissions.action import Danger, Verdict
from ama.domain.permissions.script import Script, Segment
from ama.domain.permissions.wrappers import SHELLS, shell_code

_PROGRAMS: dict[Danger, tuple[str, ...]] = {
    "other_user": ("sudo", "doas", "su", "pkexec"),
    "disk": ("dd", "mkfs", "fdisk", "sfdisk", "parted", "wipefs", "shred"),
    "shutdown": ("shutdown", "reboot", "halt", "poweroff"),
}
_INTERPRETERS = SHELLS | {"python", "python3", "node", "perl", "ruby", "php"}
_DISK = r"/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|r?disk)"
# `*`, `.*`, `.[!.]*`, `.??*`, `*.*`, `{,.}*` or `{*,.*}` as the last name of a path.
_EVERYTHING = r"(^|/)(\*?\.|\.\[[!^]\.]|\.\?\?|\{[.,]+})?(\*+|\{[.,*]+})$"
_FIND_FILTERS = r"-i?(name|path|wholename|regex|lname)"
_VARIABLE = r"\$(?:(\w+)|\{(\w+)(?::\?[^}]*)?})"
_MAX_VALUES = 16

Words = tuple[str, ...]
PathTest = Callable[[str], bool]


def danger_of(script: Script, holds_work: PathTest, exists: PathTest) -> Verdict | None:
    """The question that a dangerous script raises; None for any other script.

    `holds_work` says whether a word names the home, the working folder or its history.
    """
    segments = script.segments
    downloads = any(each.program in ("curl", "wget") for each in segments)
    written = {posixpath.normpath(each.target) for each in script.redirects if each.writes}
    values: dict[str, list[str]] = {}
    for name, word in script.bindings:
        values.setdefault(name, []).append(word)
    substituted = {
        form.format(each.text): each for each in segments for form in ("$({})", "`{}`", "<({})")
    }
    for at, as_written in enumerate(segments):
        segment = _with_values(as_written, values)
        danger = _danger_in(segment, holds_work, exists)
        inner = [substituted[word] for word in segment.words if word in substituted]
        if _removes_named_files(segment):
            sources = inner + _upstream(segments, at)
            danger = "sweep" if any(_lists_everything(s, holds_work) for s in sources) else danger
        elif _reverses_a_patch(segment):
            if any(_git_verb(each) == "diff" for each in inner + _upstream(segments, at)):
                danger = "uncommitted_work"
        elif _git_verb(segment) in ("show", "cat-file"):
            shown = (word.partition(":")[2] for word in segment.arguments if ":" in word)
            if not written.isdisjoint(map(posixpath.normpath, shown)):
                danger = "uncommitted_work"
        elif downloads and _runs_its_input(segment):
            danger = "downloaded_code"
        if danger:
            verb = segment.arguments[:1] if segment.program == "git" else ()
            return Verdict("ask", danger, " ".join((segment.program, *verb)))
    for redirect in script.redirects:
        if redirect.writes and re.match(_DISK, redirect.target):
            return Verdict("ask", "disk", f"> {redirect.target}")
    return None


def _with_values(segment: Segment, values: dict[str, list[str]]) -> Segment:
    """Each argument that starts with a known variable, once for each value it may have."""
    words = list(segment.words[:1])
    for word in segment.words[1:]:
        found = re.match(rf"(?:\./)?{_VARIABLE}", word)
        known = values.get(found[1] or found[2], [])[:_MAX_VALUES] if found else []
        words += [each + word[found.end() :] for each in known] if found and known else [word]
    return replace(segment, words=tuple(words))


def _git_verb(segment: Segment) -> str:
    return segment.arguments[0] if segment.program == "git" and segment.arguments else ""


def _danger_in(segment: Segment, holds_work: PathTest, exists: PathTest) -> Danger | None:
    program, arguments = segment.program, segment.arguments
    for danger, programs in _PROGRAMS.items():
        if re.sub(r"^mkfs\..*", "mkfs", program) in programs:
            return danger
    if program == "git" and arguments:
        verb, rest = arguments[0], arguments[1:]
        if verb == "push" and (
            _has(rest, "fd", "--force", "--mirror", "--delete")
            or any(word.startswith(("+", ":")) for word in rest)
        ):
            return "remote_history"
        return "uncommitted_work" if _discards_work(verb, rest, exists) else None
    if program == "kill" and arguments[1:] and arguments[-1] == "-1":
        return "kills_processes"
    if program == ":" and segment.piped:
        return "fork_bomb"
    return "sweep" if _sweeps(segment, holds_work) else None


def _discards_work(verb: str, rest: Words, exists: PathTest) -> bool:
    """Whether a git subcommand throws away changes that no commit holds."""
    match verb:
        case "reset":
            return _has(rest, "", "--ha")  # git takes any unambiguous start of an option
        case "clean":
            return not _has(rest, "n", "--dry-run", valued="e")
        case "checkout":
            return _has(rest, "f", "--force", "--pathspec", valued="bB") or _has_paths(rest, exists)
        case "switch":
            return _has(rest, "f", "--discard-changes", valued="cC") or "--force" in rest
        case "restore":
            keeps_files = _has(rest, "S", "--staged", "--ours", "--theirs", valued="s")
            return not keeps_files or _has(rest, "W", "--worktree", valued="s")
        case "rm" | "checkout-index":
            return _has(rest, "f", "--force") and not _has(rest, "n", "--cached", "--dry-run")
        case "read-tree":
            return "--reset" in rest and "-u" in rest
        case "stash":
            return rest[:1] in (("drop",), ("clear",))
        case "worktree" | "submodule":
            return not {"remove", "deinit", "update"}.isdisjoint(rest) and _has(
                rest, "f", "--force"
            )
    return False


def _has_paths(checkout: Words, exists: PathTest) -> bool:
    """Whether `git checkout` is given files to overwrite, and not a branch."""
    if _has(checkout, "bB", "--orphan", "--ours", "--theirs"):
        return False
    operands = _operands(checkout)
    return (
        "--" in checkout[:-1]
        or len(operands) > 1
        or any(re.search(r"^[.:/]|[*?]|/$", word) or exists(word) for word in operands)
    )


def _sweeps(segment: Segment, holds_work: PathTest) -> bool:
    program, arguments = segment.program, segment.arguments
    targets: Words = ()
    if program in ("rm", "chmod", "chown", "chgrp") and _has(arguments, "rR", "--recursive"):
        targets = arguments
    elif program == "rm":
        targets = tuple(word for word in arguments if word.endswith("*"))
    elif program == "rsync" and _has(arguments, "", "--del"):
        targets = _operands(arguments)[-1:]
    elif program == "find" and "-delete" in arguments:
        # Outside the working folder, even a search by name reaches too far.
        reaches_out = any(_is_vital(word, lambda _: False) for word in _find_starts(arguments))
        return reaches_out or _lists_everything(segment, holds_work)
    return any(_is_vital(word, holds_work) for word in targets)


def _removes_named_files(segment: Segment) -> bool:
    """Whether it removes files that a search, its input or an expansion names."""
    if segment.program in ("find", "xargs"):
        return any(re.match(r"(\S*/)?(rm|unlink)( |$)", word) for word in segment.arguments)
    return segment.program == "rm" and any(re.search(r"[$`]", word) for word in segment.arguments)


def _reverses_a_patch(segment: Segment) -> bool:
    return (
        (segment.program == "patch" or _git_verb(segment) == "apply")
        and _has(segment.arguments, "R", "--reverse")
        and not _has(segment.arguments, "", "--check", "--cached", "--dry-run", "--stat")
    )


def _upstream(segments: tuple[Segment, ...], at: int) -> list[Segment]:
    """The first command of that segment's pipeline; none if a `grep` picks from its output."""
    while at and segments[at].piped:
        at -= 1
        if segments[at].program == "grep" and not _has(segments[at].arguments, "v", "--invert"):
            return []
    return [segments[at]]


def _lists_everything(segment: Segment, holds_work: PathTest) -> bool:
    """Whether it lists all the files of a vital folder."""
    program, arguments = segment.program, segment.arguments
    if program == "find" and not _find_is_narrow(arguments):
        folders = _find_starts(arguments)
    elif program == "ls":
        folders = _operands(arguments)
    elif program in ("echo", "printf"):
        return any(word.endswith("*") and _is_vital(word, holds_work) for word in arguments)
    elif _git_verb(segment) == "ls-files":
        folders = _operands(arguments[1:])
    else:
        return False
    return any(_is_vital(word, holds_work) for word in folders or (".",))


def _find_starts(arguments: Words) -> Words:
    words = (word for word in arguments if word not in ("-H", "-L", "-P"))
    return tuple(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))


def _find_is_narrow(arguments: Words) -> bool:
    """Whether each alternative picks files by name or emptiness, or only prunes."""
    groups = groupby(arguments, lambda word: word in ("-o", "-or"))
    alternatives = [("", *words, "") for is_or, words in groups if not is_or]
    return bool(alternatives) and all(
        words[-2] == "-prune" or any(map(_narrows, words, words[1:], words[2:]))
        for words in alternatives
    )


def _narrows(before: str, test: str, pattern: str) -> bool:
    by_name = re.fullmatch(_FIND_FILTERS, test) and pattern.strip("*./") not in ("", "git")
    return before not in ("!", "-not") and bool(by_name or test == "-empty")


def _operands(arguments: Words) -> Words:
    return tuple(word for word in arguments if not word.startswith("-"))


def _has(arguments: Words, letters: str, *long_options: str, valued: str = "") -> bool:
    """Whether an option is given. What follows a `valued` letter is its value, not options."""
    return any(
        word.startswith(long_options)
        if word.startswith("--")
        else word.startswith("-")
        and not set(letters).isdisjoint(takewhile(lambda letter: letter not in set(valued), word))
        for word in arguments
    )


def _is_vital(word: str, holds_work: PathTest) -> bool:
    if not word or word.startswith("-"):
        return False
    word = re.sub(r"^(\$\(|`)(pwd|git rev-parse --show-toplevel)[)`]|^\$\{?PWD\b\}?", ".", word)
    path = posixpath.normpath(re.sub(_EVERYTHING, r"\1.", word))
    if re.fullmatch(r"/+[^/]*|(~\w*|\$\{?HOME\}?|\.\.)(/\.\.)*", path):
        return True
    return holds_work(path)


def _runs_its_input(segment: Segment) -> bool:
    program, arguments = segment.program, segment.words[1:]
    if program not in _INTERPRETERS and program not in ("eval", "source", "."):
        return False
    operands = _operands(arguments)
    if operands and operands[0].startswith(("$(", "`", "<(")):
        return True
    if program in SHELLS:
        return segment.piped and shell_code(segment) is None
    return segment.piped and (not operands or arguments[0] == "-")
