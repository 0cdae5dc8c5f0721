import json
import subprocess
import sys

import pytest

from ama.adapters.tools.arguments import ValueArguments
from ama.adapters.tools.specs import Grep
from ama.domain.errors import ToolError


def test_a_spec_tells_what_its_tool_accepts(bench):
    text, pair = {"type": "string"}, ["oldText", "newText"]
    edit = {"type": "object", "properties": dict.fromkeys(pair, text), "required": pair}
    assert bench.builtin.tools()["edit"].spec.parameters == {
        "type": "object",
        "properties": {
            "path": text,
            "edits": {"type": "array", "items": edit},
            "replaceAll": {"type": "boolean"},
        },
        "required": ["path", "edits"],
    }


def test_specs_stay_short(bench):
    specs = [tool.spec for tool in bench.builtin.tools().values()]
    specs = [spec for spec in specs if spec.name != "apply_patch"]  # Most models never get it.
    assert len(json.dumps([(s.name, s.description, s.parameters) for s in specs])) < 2600


def test_specs_and_policy_load_no_library():
    code = (
        "import sys, ama.adapters.tools.builtin, ama.domain.permissions.policy;"
        "print({'pydantic', 'PIL', 'tree_sitter', 'pathspec', 'difflib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read", {}, "path is missing"),
        ("read", {"path": 1}, "path must be text"),
        ("read", {"path": "a", "offset": "x"}, "offset must be a whole number from 0"),
        ("read", {"path": "a", "offset": True}, "offset must be a whole number from 0"),
        ("read", {"path": "a", "limit": -1}, "limit must be a whole number from 0"),
        ("grep", {"pattern": "a", "literal": 2}, "literal must be true or false"),
        ("edit", {"path": "a", "edits": []}, "edits must be a list of one or more objects"),
        ("edit", {"path": "a", "edits": [{"oldText": "a"}]}, "newText is missing"),
        ("read", {"path": "a\0"}, "NUL"),
        ("edit", {"path": "a", "edits": "[broken"}, "edits"),
        ("bash", {"command": " "}, "command"),
        ("bash", {"command": "true", "stop": True}, "job"),
        ("bash", {"command": "echo [ama:secret] > .env"}, "secret"),
        ("write", {"path": "a", "content": "[ama:secret]"}, "secret"),
        ("glob", {"pattern": "{a,b}" * 40}, "alternatives"),
        ("glob", {"pattern": "*.@(ts|js)"}, "{a,b}"),
        ("bash", {"command": "true", "env": {"A": "1"}}, "env.*command, timeoutMs, cwd"),
        ("bash", {"command": "true", "cwd": "a", "workdir": "b"}, "workdir .given twice"),
        ("bash", {"command": "true", "timeoutMs": 900_000}, "at most 600000"),
        ("write", {"path": "a", "content": "", "append": True}, "append"),
        ("grep", {"pattern": "a", "multiline": True}, "multiline"),
        ("edit", {"path": "a", "edits": [{"oldText": "a", "newText": "", "line": 2}]}, "line"),
        ("edit", {"path": "a", "edits": [{"oldText": "a", "newText": ""}], "oldText": "b"}, "old"),
    ],
)
def test_bad_arguments_are_named(bench, tool, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        bench.plan(tool, **arguments)


@pytest.mark.parametrize(
    ("limit", "yes", "no"), [("1e3", " true", "false\n"), (1e3, "True", 0), (" 1000", "yes", "no")]
)
def test_a_number_or_flag_with_one_meaning_is_taken(limit, yes, no):
    given = {"pattern": "1e3", "limit": limit, "literal": yes, "filesOnly": no}
    assert ValueArguments(Grep).parse(given) == Grep("1e3", limit=1000, literal=True)


async def test_the_habits_of_models_are_understood(bench):
    file = bench.put("a", "one")
    assert await bench.text("read", file_path="a", offset=None, limit="0") == "1\tone"
    await bench.call("edit", path="a", old_string="one", new_string="two", replaceAll=None)
    await bench.call("edit", path="a", edits='[{"oldText": "two", "newText": "3\\ud83d"}]')
    assert file.read_text() == "3\ufffd"


async def test_results_say_which_file_they_concern_however_it_was_named(bench):
    file = bench.put("a", "one\ntwo")
    assert (await bench.call("read", file_path="a")).details == {
        "lines": 2,
        "path": str(file),
        "offset": 1,
    }
    assert (await bench.call("write", filePath="a", content="")).details["path"] == str(file)


@pytest.mark.parametrize("tool", ["grep", "glob", "ls"])
def test_approving_a_search_covers_its_folder(bench, tool):
    arguments = {"path": ".."} if tool == "ls" else {"path": "..", "pattern": "a"}
    action = bench.plan(tool, **arguments).action
    assert bench.policy.rules_for(action) == (f"{tool}({bench.home}/**)",)
