"""The rules that a question offers beyond the exact call, and those that no answer may add."""

import os
import re
from collections.abc import Sequence

from ama.domain import globs
from ama.domain.errors import ConfigError, UsageError
from ama.domain.permissions.action import Action, Verdict
from ama.domain.permissions.looking import USAGES, only_filters
from ama.domain.permissions.policy import Policy
from ama.domain.permissions.rule import parse_rule
from ama.domain.permissions.script import Segment
from ama.domain.permissions.wrappers import SHELLS, unfold
from ama.domain.phrase import phrase

ALL_EDITS = ("edit(./**)", "write(./**)")

# Programs that run whatever code or command they are given.
_INTERPRETERS = (
    *SHELLS,
    *("python", "pypy", "ipython", "py", "node", "nodejs", "deno", "bun", "tsx", "ts-node"),
    *("ruby", "perl", "php", "lua", "java", "julia", "Rscript", "osascript", "pwsh", "powershell"),
    *("awk", "gawk", "csh", "tcsh", "eval", "exec", "source", ".", "env", "xargs", "sudo", "ssh"),
)
# The beginnings of commands in which the real program comes next.
_RUNNERS = (
    r"(npx|bunx|uvx|nohup|time|timeout \d+[smh]?|(uv|poetry|pdm|pipenv|pipx|hatch|conda) run"
    r"|(bundle|npm|pnpm|yarn) (exec|dlx|x))( |$)"
)
# Programs whose first argument says what they do.
_WITH_VERBS = (
    *("apt", "apt-get", "brew", "bundle", "cargo", "composer", "dotnet", "gem", "git", "go"),
    *("gradle", "gradlew", "just", "make", "mvn", "npm", "pip", "pnpm", "poetry", "uv", "yarn"),
)
# Programs for which other arguments are quite another matter.
_EXACT_ONLY = (
    *("aws", "az", "chmod", "chown", "cp", "curl", "docker", "gcloud", "gh", "kill", "killall"),
    *("kubectl", "ln", "mv", "mysql", "nc", "pkill", "podman", "psql", "rm", "rsync", "scp"),
    *("sqlite3", "tar", "tee", "terraform", "wget", "git config", "git push"),
)
_SCRIPTS = ("test", "check", "lint", "build", "dev", "serve")
_SCRIPT_RUNNERS = ("make", "just", "pnpm", "pnpm run", "yarn", "yarn run", "bun run")
_PYTHON_TOOLS = ("pytest", "mypy", "ruff check", "uvicorn", "flask run")
# Not http.server, which hands every file, secret ones too, to the whole network.
_PYTHON_MODULES = (*_PYTHON_TOOLS, "unittest")
_PYTHON_TASKS = [
    (*_PYTHON_TOOLS, *(f"{python} -m {module}" for module in _PYTHON_MODULES), f"{python} app.py")
    for python in ("python", "python3")
]
_PYTHON_RUNNERS = ("", "uv run ", "poetry run ", ".venv/bin/")
# Each group tests, checks, builds and serves a project. None installs, publishes or deploys.
_EVERYDAY_TASKS = (
    *([f"{runner} {script}" for script in _SCRIPTS] for runner in _SCRIPT_RUNNERS),
    *([runner + task for task in tasks] for runner in _PYTHON_RUNNERS for tasks in _PYTHON_TASKS),
    ["npm test", "npm start", *(f"npm run {script}" for script in _SCRIPTS)],
    ["cargo test", "cargo check", "cargo clippy", "cargo build", "cargo run"],
    ["go test", "go vet", "go build", "go run ."],
)


def wider_rules(policy: Policy, action: Action, verdict: Verdict) -> tuple[str, ...]:
    """A command's prefix, all edits in the working folder, or the folder of a read outside it."""
    rules: tuple[str, ...] = ()
    if action.command is not None and verdict.cause == "executes":
        rules = _command_rules(policy, action, action.command)
    elif action.path and verdict.cause == "writes":
        rules = ALL_EDITS
    elif action.path and verdict.cause == "reads_outside":
        folder = action.path if action.searches else os.path.dirname(action.path)
        if not globs.is_within(policy.paths.home, folder):
            rules = (f"read({globs.escape(folder)}/**)",)
    return rules if policy.allowing(rules).judge(action).decision == "allow" else ()


def everyday_rules(wider: Sequence[str]) -> tuple[str, ...]:
    """The wider rules of an everyday task, such as `make test`, and those of its fellows."""
    groups = [{f"bash({task} *)": task for task in group} for group in _EVERYDAY_TASKS]
    fellows = [
        # To these programs, further words are more targets, as in `make build deploy`.
        f"bash({task})" if task.startswith(("make ", "just ")) else rule
        for own in wider
        for rule, task in next((g for g in groups if own in g), {}).items()
        if rule not in wider
    ]
    return tuple(dict.fromkeys((*wider, *fellows))) if fellows else ()


def require_narrow(text: str) -> None:
    """Raises UsageError unless it is a rule, and one that leaves no interpreter or shell open."""
    try:
        rule = parse_rule(text)
    except ConfigError as error:
        raise UsageError(error.message) from None
    if rule.names("bash") and rule.has_wildcard and _is_open_ended(rule.pattern or "*"):
        raise UsageError(
            phrase(
                "{text} would let any code run. Name the program and its script or module, as in "
                "bash(python -m pytest *).",
                text=text,
            )
        )


def _is_open_ended(pattern: str) -> bool:
    fixed = re.split(r"[*?]", pattern.replace(":*", " *"))[0]
    fixed = re.sub(f"^({_RUNNERS})+", "", re.sub(r"['\"\\]|\S+=\S*", "", fixed).lstrip())
    words = [word for word in fixed.split() if not word.startswith("-")]
    if len(words) != 1:
        return not words or (_program(words[-1]) in _INTERPRETERS and words[-1] != ".")
    if fixed.endswith(words[0]):  # The wildcard goes on with the program's name.
        return any(name.startswith(_program(words[0])) for name in _INTERPRETERS)
    return _program(words[0]) in _INTERPRETERS


def _command_rules(policy: Policy, action: Action, command: str) -> tuple[str, ...]:
    patterns = [
        _pattern(each)
        for each in unfold(command, policy.parse_shell).segments
        if each.program != "cd" and not (each.piped and only_filters(each.text))
    ]
    if None in patterns or not any(each and each.endswith(" *") for each in patterns):
        return ()
    return tuple(dict.fromkeys(f"{action.tool}({each})" for each in patterns))


def _pattern(segment: Segment) -> str | None:
    # With any arguments, `cat` or `git log` would print secrets.
    if segment.changes_state or {segment.program, " ".join(segment.words[:2])} & USAGES.keys():
        return globs.escape(segment.text)
    prefix = " ".join(_prefix(segment.words))
    if not re.fullmatch(r"[\w ./:@+-]+", prefix):
        return None
    variables = re.match(r"(\w+=[\w./:-]* )+", segment.text)
    return f"{variables[0] if variables else ''}{prefix} *"


def _prefix(words: Sequence[str]) -> Sequence[str]:
    """The words that say what a command does; none if a prefix would be too wide."""
    if runner := re.match(_RUNNERS, " ".join(words)):
        length = len(runner[0].split())
        inner = _prefix(words[length:])
        return (*words[:length], *inner) if inner else ()
    program, second = (*map(_program, words[:1]), "")[0], " ".join(words[1:2])
    if not program or {program, f"{program} {second}"} & {*_EXACT_ONLY, *USAGES}:
        return ()
    if program in _INTERPRETERS:
        is_script = re.fullmatch(r"[\w./-]+\.\w+", second) and program != "ssh"
        length = 3 if second == "-m" else 2 if is_script else 0
        if second == "-m" and words[2:3] == ("pip",):
            length = 4
    elif program in _WITH_VERBS:
        length = 3 if second in ("run", "pip") and program not in ("cargo", "make") else 2
    else:
        length = 1
    prefix = words[:length]
    is_whole = len(prefix) == length and not any(w.startswith("-") for w in prefix if w != "-m")
    return prefix if is_whole and not _is_open_ended(f"{' '.join(prefix)} *") else ()


def _program(word: str) -> str:
    """Its name without folder or version: `python` for `.venv/bin/python3.12`."""
    name = word.rpartition("/")[2]
    bare = re.sub(r"(?<=[a-z])[\d.]*(\.exe)?$", "", name)
    return bare if bare in (*_INTERPRETERS, *_WITH_VERBS) else name
