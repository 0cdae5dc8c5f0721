import json
import subprocess
import sys
from importlib import import_module

import pytest

from ama.adapters.tools.specs import BUILT_IN
from ama.domain.errors import ToolError


def shape(schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    kept = {key: schema[key] for key in ("type", "required") if key in schema}
    if "items" in schema:
        kept["items"] = shape(schema["items"], definitions)
    if "properties" in schema:
        kept["properties"] = {k: shape(v, definitions) for k, v in schema["properties"].items()}
    return kept


@pytest.mark.parametrize("spec", [spec for _, spec in BUILT_IN], ids=lambda spec: spec.name)
def test_a_spec_tells_what_its_tool_accepts(spec):
    schema = import_module(f"ama.adapters.tools.{spec.name}").Arguments.model_json_schema()
    assert spec.parameters == shape(schema, schema.get("$defs"))


def test_specs_stay_short():
    assert len(json.dumps([(s.name, s.description, s.parameters) for _, s in BUILT_IN])) < 2600


def test_specs_and_policy_load_no_library():
    code = (
        "import sys, ama.adapters.tools.workbench, ama.domain.permissions.policy;"
        "print({'pydantic', 'PIL', 'tree_sitter', 'pathspec', 'difflib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read", {}, "path"),
        ("read", {"path": "a", "offset": "x"}, "offset"),
        ("read", {"path": "a\0"}, "NUL"),
        ("edit", {"path": "a", "edits": "[broken"}, "edits"),
        ("bash", {"command": " "}, "command"),
        ("bash", {"command": "true", "background": True}, "background"),
        ("bash", {"command": "echo [ama:secret] > .env"}, "secret"),
        ("write", {"path": "a", "content": "[ama:secret]"}, "secret"),
        ("glob", {"pattern": "{a,b}" * 40}, "alternatives"),
    ],
)
def test_bad_arguments_are_named(bench, tool, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        bench.plan(tool, **arguments)


async def test_the_habits_of_models_are_understood(bench):
    file = bench.put("a", "one")
    assert await bench.text("read", file_path="a", offset=None, limit="0") == "1\tone"
    await bench.call("edit", path="a", old_string="one", new_string="two", replaceAll=None)
    await bench.call("edit", path="a", edits='[{"oldText": "two", "newText": "3\\ud83d"}]')
    assert file.read_text() == "3\ufffd"
