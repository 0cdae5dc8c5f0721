"""What the model is told about each built-in tool. These bytes open every cached prefix.

A class's fields are the tool's parameters. 0 and "" mean the default, because models that must
fill in every argument send those for the ones they do not want.
"""

from dataclasses import field

from ama.domain.permissions.action import Access
from ama.domain.value import value

_HIDDEN = {"hidden": True}
"""Not offered, but honoured: see `ama.domain.tool_spellings`."""


@value
class Read:
    path: str
    offset: int = 0
    limit: int = 0
    last_line: int = field(default=0, metadata=_HIDDEN)


@value
class Write:
    path: str
    content: str


@value
class Replacement:
    old_text: str
    new_text: str


@value
class Edit:
    path: str
    edits: tuple[Replacement, ...]
    replace_all: bool = False
    count: int = field(default=0, metadata=_HIDDEN)


@value
class ApplyPatch:
    input: str


@value
class Bash:
    command: str = ""
    timeout_ms: int = 0
    cwd: str = ""
    description: str = ""
    background: bool = False
    job: int = 0
    until: str = ""
    stop: bool = False
    outside_sandbox: bool = False
    wait_ms: int = field(default=0, metadata=_HIDDEN)
    max_tokens: int = field(default=0, metadata=_HIDDEN)


@value
class Grep:
    pattern: str
    path: str = ""
    glob: str = ""
    ignore_case: bool = False
    literal: bool = False
    files_only: bool = False
    context: int = 0
    limit: int = 0
    count: bool = field(default=False, metadata=_HIDDEN)


@value
class Glob:
    pattern: str
    path: str = ""
    limit: int = 0


@value
class Ls:
    path: str = ""
    limit: int = 0


Arguments = Read | Write | Edit | ApplyPatch | Bash | Grep | Glob | Ls

BUILT_IN: dict[str, tuple[type[Arguments], Access, str]] = {
    "read": (
        Read,
        "read",
        "Read a text file, or view an image. Gives up to 2000 lines, fewer if they are long; "
        "every tenth starts with its number and a tab. "
        "offset is the first line, from 1; limit is a count of lines.",
    ),
    "write": (
        Write,
        "write",
        "Create a file and its folders, or replace a file that you have read.",
    ),
    "edit": (
        Edit,
        "write",
        "Replace text in a file. Each oldText, without line numbers, "
        "must occur once in the original (unless replaceAll) and overlap no other.",
    ),
    "apply_patch": (
        ApplyPatch,
        "write",
        "Change files, all or none. input: *** Begin Patch, then *** Add File: path (+ lines), "
        "*** Delete File: path or *** Update File: path (@@ hunks), then *** End Patch.",
    ),
    "bash": (
        Bash,
        "execute",
        "Run a command in a fresh bash with no stdin; returns the end of its output. "
        "timeoutMs is {timeout_ms} by default, at most 600000. "
        "For a server or long work, set background (& does not last) "
        "to get a job id. With job: read its new output, after waiting up to timeoutMs for its "
        "end or the text in until; command is then a line of input, and stop ends it.",
    ),
    "grep": (
        Grep,
        "read",
        "Search files for a regular expression; returns path:line: text. Skips ignored, "
        "binary and large files. context is 0-5 lines; limit defaults to 100.",
    ),
    "glob": (
        Glob,
        "read",
        "Find files by a pattern such as src/**/*.py, newest first. Obeys .gitignore.",
    ),
    "ls": (Ls, "read", "List a folder; folders end in /."),
}
"""By name: each tool's arguments, what it does to the system, and its description."""
