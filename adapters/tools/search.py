"""What `grep` and `glob` share: running a search program and choosing among its files.

The program is ripgrep, or else search_program.py, which answers in the same format. Either way
it is another process, so a runaway pattern can be ended.
"""

import json
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import product
from pathlib import Path

from ama.adapters.shell.process import keep_head, stream
from ama.application.ports.tools import ToolContext
from ama.domain import globs
from ama.domain.errors import ToolError
from ama.domain.permissions.action import Action
from ama.domain.units import MB
from ama.domain.value import value

MAX_FILE_BYTES = 2 * MB
TIME_LIMIT_S = 30.0
_MAX_ALTERNATIVES = 64
_TOO_MANY = f"The glob has over {_MAX_ALTERNATIVES} alternatives. Simplify it."
_RIPGREP_FLAGS = (
    "--no-config --no-messages --hidden --glob=!.git --null --color=never "
    "--no-ignore-dot --no-ignore-global --no-ignore-exclude"
)
_RIPGREP_LINE_FLAGS = "--line-number --with-filename --no-heading --no-context-separator --crlf"


@value
class Query:
    """What the search program is asked."""

    root: str
    file_names: tuple[str, ...] = ("*",)
    pattern: str | None = None
    """None lists files, each as `path NUL`. A line comes as `path NUL number : text LF`,
    with `-` for `:` if it is only context."""
    literal: bool = False
    ignore_case: bool = False
    context: int = 0
    first_match_only: bool = False


class FileFilter:
    """A glob with `{a,b}` choices. One with no slash matches a file's name at any depth."""

    def __init__(self, pattern: str, root: str) -> None:
        if re.search(r"[@+!?*]\([^/]*\|", pattern):
            raise ToolError("A glob cannot hold (a|b). Write {a,b}.")
        self._root = root
        self._excludes = pattern.startswith("!")
        self._patterns = [
            reading or ("**",)
            for each in _alternatives(pattern.removeprefix("!"))
            for reading in _readings(each if "/" in each else f"**/{each}")
        ]

    @property
    def file_names(self) -> tuple[str, ...]:
        """A coarser filter that the search program can apply itself."""
        names = tuple(pattern[-1] for pattern in self._patterns)
        is_simple = all(re.fullmatch(r"[\w.*?-]+", name) and "**" not in name for name in names)
        return names if is_simple and not self._excludes else ("*",)

    def accepts(self, path: str) -> bool:
        below = globs.names(path[len(self._root) :] or os.path.basename(path))
        return any(globs.matches(pattern, below) for pattern in self._patterns) != self._excludes


def _alternatives(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    if "," in pattern and not re.search("[{/]", pattern):
        pending += map(str.strip, filter(None, pattern.split(",")))
    while pending:
        each = pending.pop()
        if choice := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            head, tail = each[: choice.start()], each[choice.end() :]
            pending += [head + option + tail for option in choice[1].split(",")]
        else:
            done.append(each)
        if len(done) + len(pending) > _MAX_ALTERNATIVES:
            raise ToolError(_TOO_MANY)
    return done


def _readings(pattern: str) -> list[tuple[str, ...]]:
    """Brackets are a set of characters, and also themselves, as in `app/[id]/page.tsx`."""
    if os.sep == "/":
        pattern = re.sub(r"\\(.)", lambda escaped: globs.escape(escaped[1]), pattern)
    choices = [
        {name.replace("[^", "[!"), name.replace("[", "[[]")} for name in globs.names(pattern)
    ]
    if math.prod(map(len, choices)) > _MAX_ALTERNATIVES:
        raise ToolError(_TOO_MANY)
    return list(product(*choices))


def permitted(search: Action, context: ToolContext) -> Callable[[str], bool]:
    """A test of whether the search may show a file.

    Approving the search's folder also covers the files that would ask for the same reason.
    """
    approved = context.judge(search)

    def permits(path: str) -> bool:
        verdict = context.judge(Action(search.tool, "read", path))
        return verdict.decision == "allow" or (verdict.decision == "ask" and verdict == approved)

    return permits


async def search(
    query: Query, on_record: Callable[[bytes], bool], cwd: str, environ: Mapping[str, str]
) -> str:
    """Hand over records until `on_record` says True. Returns a note if time ran out."""
    separator = b"\0" if query.pattern is None else b"\n"
    partial, errors = b"", bytearray()

    def feed(data: bytes) -> bool:
        nonlocal partial
        *records, partial = (partial + data).split(separator)
        return any(map(on_record, records))

    ended = await stream(
        _argv(query, environ),
        cwd=cwd,
        environ=environ,
        timeout_s=TIME_LIMIT_S,
        on_stdout=feed,
        on_stderr=keep_head(errors),
    )
    if ended.timed_out:
        return f"Stopped after {TIME_LIMIT_S:g} s, unfinished. Narrow the path or the pattern."
    if ended.code > 0 and errors:
        raise ToolError(f"The search failed: {errors.decode(errors='replace').strip()[:1000]}")
    return ""


def _argv(query: Query, environ: Mapping[str, str]) -> list[str]:
    root = Path(query.root)
    repository = next((str(up) for up in (root, *root.parents) if (up / ".git").exists()), None)
    ripgrep = shutil.which("rg", path=environ.get("PATH", ""))
    if ripgrep is None:
        job = {**asdict(query), "repository": repository, "max_bytes": MAX_FILE_BYTES}
        program = Path(__file__).with_name("search_program.py")
        return [sys.executable, "-P", str(program), json.dumps(job)]
    argv = [ripgrep, *_RIPGREP_FLAGS.split(), *([] if repository else ["--no-require-git"])]
    if query.file_names != ("*",):
        # As a type, since --glob would bring ignored files back.
        argv += [*(f"--type-add=wanted:{name}" for name in query.file_names), "--type=wanted"]
    if query.pattern is None:
        return [*argv, "--files", query.root]
    switches = {
        "--fixed-strings": query.literal,
        "--ignore-case": query.ignore_case,
        "--max-count=1": query.first_match_only,
        f"--context={query.context}": query.context,
    }
    argv += [*_RIPGREP_LINE_FLAGS.split(), *(flag for flag, is_on in switches.items() if is_on)]
    argv += ["--engine=auto", f"--max-filesize={MAX_FILE_BYTES}"]
    return [*argv, "--regexp", query.pattern, query.root]
