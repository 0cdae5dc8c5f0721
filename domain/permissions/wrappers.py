"""Commands that run other commands, and how to find those."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ama.domain.permissions.script import ParseShell, Script, Segment, combined, segment_of

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
MAX_DEPTH = 12
# Wrappers that leave a command's folder, input, variables and arguments as they are.
_NEUTRAL = ("caffeinate", "command", "ionice", "nice", "nohup", "stdbuf", "time", "timeout")

# Program: its options that take a value, and how many operands come before the command.
_WRAPPERS = {
    "builtin": ("", 0),
    "busybox": ("", 0),
    "caffeinate": ("-t -w", 0),
    "chroot": ("", 1),
    "command": ("", 0),
    "coproc": ("", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C -P --unset --chdir", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E --timeout", 1),
    "ionice": ("-c -n --class --classdata", 0),
    "nice": ("-n --adjustment", 0),
    "nohup": ("", 0),
    "parallel": ("-j -n -I --jobs", 0),
    "setsid": ("", 0),
    "stdbuf": ("-i -o -e --input --output --error", 0),
    "strace": ("-e -o -p -s", 0),
    "sudo": ("-u -g -h -p -C -D --user --group", 0),
    "taskset": ("", 1),
    "time": ("-f -o --format --output", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "watch": ("-n --interval", 0),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
}


def unfold(command: str, parse: ParseShell) -> Script:
    """Parse a command, adding the commands that its wrappers would run."""
    levels = [parse(command)]
    for _ in range(MAX_DEPTH):
        inner = [
            script if outer.program in _NEUTRAL else replace(script, sets_context=True)
            for outer in _with_piped_text(levels[-1].segments)
            for script in _inside(outer, parse)
            if script != Script()
        ]
        if not inner:
            return combined(levels)
        levels.append(combined(inner))
    return replace(combined(levels), understood=False)


def shell_code(segment: Segment) -> str | None:
    """What a shell was given to run with `-c`."""
    words = segment.words
    for at, word in enumerate(words):
        if re.fullmatch(r"-[a-zA-Z]+", word) and "c" in word:
            return next(iter(_after_options(words[at:], "-o -O +o +O")), None)
    return None


def _with_piped_text(segments: tuple[Segment, ...]) -> Iterator[Segment]:
    """`echo TEXT | sh` and `cat <<EOF | sh` are as good as a here-document."""
    text = None
    for each in segments:
        yield replace(each, stdin=text) if each.piped and each.stdin is None else each
        if each.program in ("echo", "printf"):
            text = " ".join(_after_options(each.arguments, "")).replace("\\n", "\n")
        else:
            text = each.stdin if each.program == "cat" else None


def _inside(outer: Segment, parse: ParseShell) -> Iterator[Script]:
    program, arguments = outer.program, outer.words[1:]
    if program in SHELLS:
        if code := shell_code(outer) or outer.stdin:
            yield parse(code)
    elif program == "eval":
        yield parse(" ".join(arguments))
    elif program == "trap":
        yield from map(parse, _after_options(arguments, "")[:1])
    elif program == "find":
        yield Script(tuple(map(segment_of, _find_actions(arguments))))
    elif program == "git" and outer.arguments[:1] == ("submodule",) and "foreach" in arguments:
        yield parse(" ".join(_after_options(arguments[arguments.index("foreach") + 1 :], "")))
    elif program == "command" and arguments[:1] in (("-v",), ("-V",)):
        return
    elif program in _WRAPPERS:
        yield from _wrapped(outer, parse)


def _wrapped(outer: Segment, parse: ParseShell) -> Iterator[Script]:
    valued, operands = _WRAPPERS[outer.program]
    arguments = outer.words[1:]
    if outer.program == "env":
        for at, word in enumerate(arguments):
            if option := re.match(r"-S|--split-string=?", word):
                yield parse(" ".join((word[option.end() :], *arguments[at + 1 :])))
            if option or not re.match(r"-|\w+=", word):
                break
    words = _after_options(arguments, valued)[operands:]
    words = _after_options(words, "")
    if not words:
        return
    if " " in words[0]:  # `watch 'a; b'`, `flock file -c 'a b'`
        yield parse(" ".join(words))
    else:
        piped = outer.piped and outer.program != "xargs"
        yield Script((replace(segment_of(words), stdin=outer.stdin, piped=piped),))


def _after_options(words: tuple[str, ...], valued: str) -> tuple[str, ...]:
    at = 0
    while at < len(words) and re.match(r"[-+]|\w+=", words[at]):
        word = words[at]
        takes_value = word in valued.split() or _ends_cluster(word, valued.split())
        at += 2 if takes_value else 1
    return words[at:]


def _ends_cluster(word: str, valued: list[str]) -> bool:
    """`-rn 1` is `-r -n 1`, while `-In` is `-I n`."""
    flags = [f"-{letter}" in valued for letter in word[1:]]
    return word[1:].isalpha() and flags[-1] and not any(flags[:-1])


def _find_actions(arguments: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    words = iter(arguments)
    for word in words:
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            action: list[str] = []
            for part in words:
                if part == ";" or (part == "+" and action[-1:] == ["{}"]):
                    break
                action.append(part)
            yield tuple(action)
