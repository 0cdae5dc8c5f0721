"""How Claude Code, codex, Gemini CLI and opencode spell tool calls, and what that means here.

A call is respelled before it is saved, so faces, rules, hooks and tools know one spelling only.
What has no meaning here is left as it came, and the tool then refuses the call.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ama.domain.conversation.messages import ToolCall, ToolSpec
from ama.domain.value import value

MAX_TIMEOUT_MS = 600_000

_Arguments = Mapping[str, Any]
_Meaning = str | Callable[[Any], _Arguments]
"""Our name for an argument, or a function from its value to our arguments. The function raises
ValueError, TypeError or KeyError for a value that ama cannot honour."""


@value
class _Spellings:
    """One tool's other spellings. Those of calls have no capitals and no underscores."""

    calls: tuple[str, ...]
    arguments: Mapping[str, _Meaning]
    settings: tuple[str, ...] = ()
    """Its names in permission rules and in the matchers of hooks."""


def _choice(meanings: Mapping[Any, _Arguments]) -> _Meaning:
    return lambda given: meanings[given]


def _already(*values: object) -> _Meaning:
    """For an argument whose listed values ask for what ama does anyway."""
    return _choice({each: {} for each in values})


def _explanation(given: object) -> _Arguments:
    """For words that say why a call is made, and ask for nothing."""
    return {}


def _milliseconds(given: Any) -> _Arguments:
    return {"timeoutMs": int(min(float(given), MAX_TIMEOUT_MS))}


def _timeout(given: Any) -> _Arguments:
    """Some agents count milliseconds and some seconds. Nobody means 30 ms, or 1,800 ms."""
    number = float(given)
    is_seconds = number < 1000 or (number % 600 == 0 and number % 1000 != 0)
    return _milliseconds(number * 1000 if is_seconds else number)


def _command(given: Any) -> _Arguments:
    match given:
        case ["bash" | "/bin/bash" | "sh", "-c" | "-lc", str(script)] | [str(script)]:
            return {"command": script}
        case list():
            return {"command": shlex.join(given)}
    return {"command": given}


def _typed_line(given: Any) -> _Arguments:
    if given == "\x03":  # Ctrl+C
        return {"stop": True}
    if given and not (str(given).endswith("\n") and given.strip()):
        raise ValueError("A job takes whole lines.")
    return {"command": given.removesuffix("\n")} if given else {}


_FILE_TYPES = {
    "py python": "py,pyi",
    "js": "js,jsx,mjs,cjs,vue",
    "ts typescript": "ts,tsx,mts,cts",
    "rust": "rs",
    "go": "go",
    "java": "java",
    "c": "c,h",
    "cpp": "cpp,cc,cxx,hpp,hh,hxx,h",
    "ruby": "rb",
    "json": "json",
    "yaml": "yaml,yml",
    "toml": "toml",
    "md markdown": "md,markdown,mdx",
}


def _file_type(given: Any) -> _Arguments:
    endings = {name: each for names, each in _FILE_TYPES.items() for name in names.split()}[given]
    return {"glob": f"*.{{{endings}}}" if "," in endings else f"*.{endings}"}


_STOPS_JOB = ("killshell", "killbash", "taskstop")
_FILE = {"filepath": "path", "absolutepath": "path"}
_FOLDER = {"dirpath": "path", "filepath": "path"}

TOOLS: Mapping[str, _Spellings] = {
    "read": _Spellings(
        ("readfile", "viewimage"), {**_FILE, "startline": "offset", "endline": "lastLine"}
    ),
    "write": _Spellings(("writefile",), _FILE, ("Edit", "apply_patch")),
    "edit": _Spellings(
        ("replace", "multiedit"),
        {
            **_FILE,
            **dict.fromkeys(("oldstring", "oldtext"), "oldText"),
            **dict.fromkeys(("newstring", "newtext"), "newText"),
            "allowmultiple": "replaceAll",
            "expectedreplacements": "count",
            "instruction": _explanation,
        },
        ("Edit", "MultiEdit", "apply_patch"),
    ),
    "apply_patch": _Spellings(("patch",), {"patch": "input", "patchtext": "input"}),
    "bash": _Spellings(
        (
            *("shell", "shellcommand", "localshell", "execcommand", "runshellcommand"),
            *("writestdin", "bashoutput", "taskoutput", *_STOPS_JOB),
        ),
        {
            **dict.fromkeys(("command", "cmd"), _command),
            **dict.fromkeys(("workdir", "workingdirectory", "directory", "dirpath"), "cwd"),
            **dict.fromkeys(("runinbackground", "isbackground"), "background"),
            **dict.fromkeys(("sessionid", "bashid", "shellid", "taskid"), "job"),
            "block": _choice({True: {}, False: {"timeoutMs": 0}}),
            **dict.fromkeys(
                ("dangerouslydisablesandbox", "withescalatedpermissions"), "outsideSandbox"
            ),
            "sandboxpermissions": _choice(
                {"use_default": {}, "require_escalated": {"outsideSandbox": True}}
            ),
            "timeout": _timeout,
            "timeoutms": _milliseconds,
            "yieldtimems": "waitMs",
            "maxoutputtokens": "maxTokens",
            "chars": _typed_line,
            "justification": "description",
            "prefixrule": _explanation,  # A suggestion: the question offers a rule of its own.
            "shell": _already("bash", "/bin/bash"),
            "login": _already(True, False),  # A command gets the environment of the user's shell.
            "tty": _already(False),
        },
        ("Shell",),
    ),
    "grep": _Spellings(
        ("grepsearch", "searchfilecontent", "grepfiles"),
        {
            **_FOLDER,
            **dict.fromkeys(("include", "includepattern"), "glob"),
            **dict.fromkeys(("a", "b", "c", "after", "before"), "context"),
            **dict.fromkeys(("headlimit", "totalmaxmatches"), "limit"),
            "type": _file_type,
            "i": "ignoreCase",
            "casesensitive": _choice({True: {}, False: {"ignoreCase": True}}),
            "fixedstrings": "literal",
            "namesonly": "filesOnly",
            "outputmode": _choice(
                {"content": {}, "files_with_matches": {"filesOnly": True}, "count": {"count": True}}
            ),
            "n": _already(True),
            "offset": _already(0),
            **dict.fromkeys(("multiline", "noignore", "o"), _already(False)),
        },
    ),
    "glob": _Spellings(
        (), {**_FOLDER, "casesensitive": _already(True), "respectgitignore": _already(True)}
    ),
    "ls": _Spellings(("list", "listdir", "listdirectory"), _FOLDER),
    "task": _Spellings(
        ("agent",),
        {
            "subagenttype": _already("general-purpose", "general"),
            "runinbackground": _already(False),
        },
        ("Agent",),
    ),
}

_CLAUDE_ARGUMENTS = {
    "oldText": "old_string",
    "newText": "new_string",
    "replaceAll": "replace_all",
    "timeoutMs": "timeout",
    "background": "run_in_background",
}
_TEMPLATE_TOKEN = r"<\|(?:channel|constrain)\|>\w*|<function=|<[^<>=]{1,40}>"
_PREFIXES = {"function", "functions", "tool", "tools", "defaultapi", "to", "ama"}
"""What chat templates and other APIs put before a name, as in `to=functions.read`."""
_MAX_NAME_CHARS = 200
_PATCH_HEREDOC = (
    r"(?:cd +(?P<folder>[\w./-]+|'[^'\n]+'|\"[^\"$`\\\n]+\") *&& *)?apply_?patch *<< *"
    r"(?P<quote>['\"]?)(?P<end>\w+)(?P=quote) *\n(?P<patch>.*?)\n(?P=end)"
)
_PATCH_PATH = r"(?m)^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): *)(.+)"


def respelled(call: ToolCall, tools: Iterable[ToolSpec]) -> ToolCall:
    """The call as ama spells it, given the tools that the model was offered."""
    specs = {spec.name: spec for spec in tools}
    # Every model that can edit may send a patch, though few are told so.
    names = {*specs, "apply_patch"} if "edit" in specs else set(specs)
    name = call.name if call.name in names else tool_meant(call.name, names) or call.name
    spec = specs.get(name) or ToolSpec(name, "", {})
    if name == "bash" and "apply_patch" in names and (patch := _patch_in(call.arguments, spec)):
        return replace(call, name="apply_patch", arguments={"input": patch})
    if name not in names and "bash" in names and (listing := _as_listing(call)):
        return replace(call, name="bash", arguments=listing)
    arguments = own_arguments(call.arguments, spec)
    if name == "bash" and any(word in _plain(call.name) for word in _STOPS_JOB):
        arguments = {**arguments, "stop": True}
    return replace(call, name=name, arguments=arguments)


def tool_meant(name: str, tools: Iterable[str]) -> str | None:
    """The only tool that `name` can stand for; None if there is none, or more than one."""
    if len(name) > _MAX_NAME_CHARS:
        return None
    words = {_plain(word) for word in re.findall(r"[\w-]+", re.sub(_TEMPLATE_TOKEN, " ", name))}
    if len(words) > 1:
        # A number is the call's position, as in `functions.read:0`.
        words = {word for word in words if word not in _PREFIXES and not word.isdecimal()}
    if len(words) != 1:
        return None
    (word,), names = words, list(tools)
    matches = [tool for tool in names if _plain(tool) == word]
    matches = matches or [tool for tool in names if tool in TOOLS and word in TOOLS[tool].calls]
    return matches[0] if len(matches) == 1 else None


def own_arguments(given: _Arguments, spec: ToolSpec) -> _Arguments:
    """The arguments under our names. Those of a tool that is not ours stay as they are."""
    if spec.name not in TOOLS:
        return given
    declared = spec.parameters.get("properties", {})
    meanings = {_plain(name): name for name in declared} | dict(TOOLS[spec.name].arguments)
    own: dict[str, Any] = {}
    # Our own names go first: of two that disagree, the other one is left over, and refused.
    for key in sorted(given, key=lambda key: key not in declared):
        content = given[key]
        if key in declared and not (key == "command" and isinstance(content, list)):
            own[key] = content
        elif content is not None:
            own |= _meant(key, content, meanings.get(_plain(key), key), own)
    if spec.name == "edit" and "edits" in declared:
        return _with_edit_list(own, spec)
    return own


def _meant(key: str, content: Any, meaning: _Meaning, known: _Arguments) -> _Arguments:
    try:
        meant = {meaning: content} if isinstance(meaning, str) else meaning(content)
        if meaning == "context":  # As many lines on both sides as were asked for on either.
            return {"context": max(int(content), int(known.get("context") or 0))}
    except (ValueError, TypeError, KeyError):
        return {key: content}
    agrees = all(known.get(name) in (None, each) for name, each in meant.items())
    # With a mark if need be, so that the second value never takes the place of the first.
    return meant if agrees else {f"{key} (given twice)": content}


def _with_edit_list(arguments: dict[str, Any], spec: ToolSpec) -> _Arguments:
    edits = arguments.get("edits")
    if edits is None and "oldText" in arguments:
        edits = {name: arguments.pop(name) for name in ("oldText", "newText") if name in arguments}
    if isinstance(edits, str):
        with suppress(ValueError, RecursionError):
            edits = json.loads(edits, strict=False)
    edits = [edits] if isinstance(edits, dict) else edits
    if not isinstance(edits, list) or not all(isinstance(each, dict) for each in edits):
        return arguments
    item = replace(spec, parameters={"properties": {"replaceAll": {}}})
    items = [dict(own_arguments(each, item)) for each in edits]
    # Here replaceAll is for the whole call, so the edits have to agree on it.
    wishes = [each.get("replaceAll") or False for each in items]
    if wishes and wishes in ([True] * len(items), [False] * len(items)):
        items = [{n: v for n, v in each.items() if n != "replaceAll"} for each in items]
        arguments |= {"replaceAll": True} if wishes[0] else {}
    return arguments | {"edits": items}


def _as_listing(call: ToolCall) -> _Arguments | None:
    """The command that does the work of `ls`, which is off by default."""
    arguments = own_arguments(call.arguments, ToolSpec("ls", "", {}))
    if not tool_meant(call.name, ["ls"]) or arguments.keys() - {"path"}:
        return None
    return {"command": "ls -AF", "cwd": arguments.get("path", ".")}


def _patch_in(given: _Arguments, bash: ToolSpec) -> str | None:
    """The patch, if all that a command does is to hand one to codex's `apply_patch` program."""
    arguments = own_arguments(given, bash)
    command, folder = arguments.get("command"), str(arguments.get("cwd") or "")
    if not isinstance(command, str) or "patch" not in command or arguments.get("job"):
        return None
    if arguments.keys() - {*bash.parameters.get("properties", {}), "waitMs", "maxTokens"}:
        return None  # It stays a command, so that the unknown argument is refused.
    match given.get("command") or given.get("cmd"):
        case ["apply_patch" | "applypatch", str(patch)]:
            pass
        case _:
            found = re.match(_PATCH_HEREDOC + r"(?=\n|\Z)", command.strip(), re.DOTALL)
            if not found or found.end() < len(found.string):
                return None
            patch = found["patch"]
            folder = posixpath.join(folder, (found["folder"] or "").strip("'\""))
    return re.sub(_PATCH_PATH, lambda line: line[1] + posixpath.join(folder, line[2]), patch)


def tools_in_rule(name: str) -> tuple[str, ...]:
    """The tools that a permission rule speaks of, when it has this name."""
    return tuple(tool for tool, each in TOOLS.items() if name in each.settings) or (name.lower(),)


def names_for_hooks(tool: str) -> tuple[str, ...]:
    """What a hook's matcher may call the tool. Unlike in a rule, `Edit` is not also `write`."""
    others = TOOLS[tool].settings if tool in TOOLS else ()
    return (tool, *(name for name in others if name != "Edit"))


def as_claude_call(tool: str, given: _Arguments, path: str | None) -> tuple[str, _Arguments]:
    """A call as a hook that was written for Claude Code expects it. `path` is the call's file."""
    arguments = dict(given)
    if tool in ("read", "write", "edit"):
        written = arguments.pop("path", None)
        arguments["file_path"] = path or written
    names = _CLAUDE_ARGUMENTS if tool in TOOLS else {}

    def renamed(ours: _Arguments) -> dict[str, Any]:
        return {names.get(name, name): each for name, each in ours.items()}

    match arguments.get("edits"):
        case [dict(only)]:
            del arguments["edits"]
            arguments |= only
        case [*edits] if all(isinstance(each, dict) for each in edits):
            arguments["edits"] = list(map(renamed, edits))
    return tool.capitalize() if tool.isalpha() else tool, renamed(arguments)


def _plain(word: str) -> str:
    return re.sub("[_-]", "", word).lower()
