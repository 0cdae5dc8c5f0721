"""Commands that a person must see first, whatever the mode and the rules."""

import posixpath
import re
from collections.abc import Callable

from ama.domain.permissions.script import Script, Segment
from ama.domain.permissions.wrappers import SHELLS, shell_code

_PROGRAMS = {
    "runs as another user": ("sudo", "doas", "su", "pkexec"),
    "can overwrite a disk": ("dd", "mkfs", "fdisk", "sfdisk", "parted", "wipefs", "shred"),
    "stops the machine": ("shutdown", "reboot", "halt", "poweroff"),
}
_INTERPRETERS = SHELLS | {"python", "python3", "node", "perl", "ruby", "php"}
_DISK = r"/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|r?disk)"


def danger_of(script: Script, holds_work: Callable[[str], bool]) -> str | None:
    """Why the script is dangerous. `holds_work` says whether a word names a folder to spare."""
    for segment in script.segments:
        if reason := _danger_in(segment, holds_work):
            return f"{segment.program} {reason}"
    if any(each.writes and re.match(_DISK, each.target) for each in script.redirects):
        return "it writes to a disk device"
    downloads = any(segment.program in ("curl", "wget") for segment in script.segments)
    if downloads and any(map(_runs_its_input, script.segments)):
        return "it runs code straight from the network"
    return None


def _danger_in(segment: Segment, holds_work: Callable[[str], bool]) -> str | None:
    program, arguments = segment.program, segment.words[1:]
    for reason, programs in _PROGRAMS.items():
        if re.sub(r"^mkfs\..*", "mkfs", program) in programs:
            return reason
    if program == "git":
        return _danger_in_git(arguments)
    if program == "kill" and arguments[1:] and arguments[-1] == "-1":
        return "ends every process"
    if program == ":" and segment.piped:
        return "looks like a fork bomb"
    sweeps = program in ("rm", "chmod", "chown", "chgrp") and _has(arguments, "rR", "--recursive")
    if sweeps and any(_is_vital(word, holds_work) for word in arguments):
        return "sweeps a whole system, home, working or .git folder"
    if program == "find" and "-delete" in arguments and _is_vital(arguments[0], lambda _: False):
        return None if arguments[0] in (".", "./") else "sweeps a whole system or home folder"
    return None


def _danger_in_git(arguments: tuple[str, ...]) -> str | None:
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, rest = arguments[at : at + 1], arguments[at + 1 :]
    if verb == ("push",) and (
        _has(rest, "fd", "--force", "--mirror", "--delete")
        or any(word.startswith(("+", ":")) for word in rest)
    ):
        return "push would overwrite or delete remote history"
    if verb == ("reset",) and "--hard" in rest:
        return "reset --hard discards uncommitted work"
    if verb == ("clean",) and _has(rest, "f", "--force") and not _has(rest, "n", "--dry-run"):
        return "clean deletes untracked files"
    return None


def _has(arguments: tuple[str, ...], letters: str, *long_options: str) -> bool:
    return any(
        word.startswith(long_options)
        if word.startswith("--")
        else word.startswith("-") and not set(letters).isdisjoint(word)
        for word in arguments
    )


def _is_vital(word: str, holds_work: Callable[[str], bool]) -> bool:
    if not word or word.startswith("-"):
        return False
    path = posixpath.normpath(re.sub(r"(^|/)\.?\*$", r"\1.", word))
    if re.fullmatch(r"/+[^/]*|(~\w*|\$\{?(HOME|PWD)\}?|\.\.?)(/\.\.)*", path):
        return True
    return holds_work(path)


def _runs_its_input(segment: Segment) -> bool:
    program, arguments = segment.program, segment.words[1:]
    if program not in _INTERPRETERS and program not in ("eval", "source", "."):
        return False
    operands = [word for word in arguments if not word.startswith("-")]
    if operands and operands[0].startswith(("$(", "`", "<(")):
        return True
    if program in SHELLS:
        return segment.piped and shell_code(segment) is None
    return segment.piped and (not operands or arguments[0] == "-")
