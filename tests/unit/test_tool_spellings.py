import pytest

from ama.adapters.tools.arguments import ValueArguments
from ama.adapters.tools.specs import BUILT_IN
from ama.domain.conversation.messages import ToolCall, ToolSpec
from ama.domain.errors import ToolError
from ama.domain.tool_spellings import respelled

SPECS = [ToolSpec(name, "", ValueArguments(kind).schema) for name, (kind, _, _) in BUILT_IN.items()]
EDIT = {"path": "a", "edits": [{"oldText": "x", "newText": "y"}]}
PAIR = {"old_string": "x", "new_string": "y"}
PATCH = "*** Begin Patch\n*** Delete File: {}\n*** End Patch"


def understood(name, arguments, specs=SPECS):
    call = respelled(ToolCall("id", name, arguments), specs)
    return call.name, call.arguments


def checked(name, arguments):
    name, arguments = understood(name, arguments)
    ValueArguments(BUILT_IN[name][0]).parse(arguments)
    return name, arguments


@pytest.mark.parametrize(
    ("name", "arguments", "tool", "meant"),
    [
        ("Read", {"file_path": "a"}, "read", {"path": "a"}),
        (
            "Edit",
            {"file_path": "a", **PAIR, "replace_all": True},
            "edit",
            {**EDIT, "replaceAll": True},
        ),
        ("MultiEdit", {"file_path": "a", "edits": [{**PAIR, "replace_all": False}]}, "edit", EDIT),
        (
            "Bash",
            {"command": "x", "run_in_background": True},
            "bash",
            {"command": "x", "background": True},
        ),
        ("functions.KillShell", {"shell_id": "1"}, "bash", {"job": "1", "stop": True}),
        ("Grep", {"pattern": "x", "output_mode": "count"}, "grep", {"pattern": "x", "count": True}),
        ("BashOutput", {"bash_id": "1"}, "bash", {"job": "1"}),
        (
            "TaskOutput",
            {"task_id": "1", "block": True, "timeout": 30000},
            "bash",
            {"job": "1", "timeoutMs": 30000},
        ),
        ("TaskStop", {"task_id": "1"}, "bash", {"job": "1", "stop": True}),
        ("write_stdin", {"session_id": 1, "chars": "\x03"}, "bash", {"job": 1, "stop": True}),
        ("exec_command", {"cmd": "make", "prefix_rule": ["make"]}, "bash", {"command": "make"}),
        (
            "Grep",
            {
                "pattern": "x",
                "-A": 3,
                "-B": 1,
                "-n": True,
                "-i": True,
                "type": "rust",
                "output_mode": "content",
            },
            "grep",
            {"pattern": "x", "context": 3, "ignoreCase": True, "glob": "*.rs"},
        ),
        (
            "shell",
            {"command": ["rg", "a b"], "workdir": "d"},
            "bash",
            {"command": "rg 'a b'", "cwd": "d"},
        ),
        (
            "exec_command",
            {"cmd": "x", "yield_time_ms": 9, "tty": False},
            "bash",
            {"command": "x", "waitMs": 9},
        ),
        ("write_stdin", {"session_id": 1, "chars": "y\n"}, "bash", {"job": 1, "command": "y"}),
        (
            "run_shell_command",
            {"command": "x", "dir_path": "d"},
            "bash",
            {"command": "x", "cwd": "d"},
        ),
        (
            "read_file",
            {"file_path": "a", "start_line": 2, "end_line": 4},
            "read",
            {"path": "a", "offset": 2, "lastLine": 4},
        ),
        ("replace", {"file_path": "a", "instruction": "why", **PAIR}, "edit", EDIT),
        (
            "grep_search",
            {"pattern": "x", "include_pattern": "*.c"},
            "grep",
            {"pattern": "x", "glob": "*.c"},
        ),
        ("edit", {"filePath": "a", "oldString": "x", "newString": "y"}, "edit", EDIT),
        ("apply_patch", {"patchText": "x"}, "apply_patch", {"input": "x"}),
        (
            "bash",
            {"command": f"cd e && apply_patch <<EOF\n{PATCH.format('a')}\nEOF", "workdir": "d"},
            "apply_patch",
            {"input": PATCH.format("d/e/a")},
        ),
    ],
)
def test_other_agents_calls_become_ours(name, arguments, tool, meant):
    assert checked(name, arguments) == (tool, meant)
    assert checked(tool, meant) == (tool, meant)


@pytest.mark.parametrize(
    ("given", "ms"),
    [(30, 30_000), ("30", 30_000), (1800, 600_000), (3000, 3000), (900_000, 600_000)],
)
def test_a_timeout_in_either_unit_and_of_any_size_is_taken(given, ms):
    assert checked("bash", {"command": "x", "timeout": given})[1]["timeoutMs"] == ms


@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("Grep", {"pattern": "x", "output_mode": "tree"}, "output_mode"),
        ("Grep", {"pattern": "x", "type": "py", "glob": "a*"}, "type"),
        ("exec_command", {"cmd": "x", "tty": True}, "tty"),
        ("shell", {"command": ["apply_patch", PATCH.format("a")], "chdir": "src"}, "chdir"),
        ("bash", {"cmd": "rm a", "command": "ls"}, "cmd"),
        ("bash", {"command": "x", "timeout": "soon"}, "timeout"),
        ("MultiEdit", {"path": "a", "edits": [PAIR, {**PAIR, "replace_all": True}]}, "replaceAll"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, arguments, named):
    with pytest.raises(ToolError, match=named):
        checked(name, arguments)


def test_a_command_that_does_more_than_patch_stays_a_command():
    command = f"apply_patch <<'EOF'\n{PATCH.format('a')}\nEOF\ncat <<'EOF'\nx\nEOF"
    assert understood("bash", {"command": command})[0] == "bash"


def test_a_hosts_own_tools_keep_their_names_and_arguments():
    own = [ToolSpec(name, "", {"properties": {"file_path": {}}}) for name in ("read", "shell")]
    for name in ("read", "shell"):
        assert understood(name, {"file_path": "a"}, SPECS + own) == (name, {"file_path": "a"})
