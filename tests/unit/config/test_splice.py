import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.adapters.config.jsonc import parse
from ama.adapters.config.splice import JsonEdit, spliced
from ama.domain.errors import ConfigError

ADD_B = JsonEdit("set", ("b",), 2)
REMOVE_B = JsonEdit("remove", ("b",))


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ('{"a":1}', ADD_B, '{"a":1, "b": 2}'),
        ("{}", ADD_B, '{"b": 2}'),
        ('{\n\t"a": 1 // why\n}', ADD_B, '{\n\t"a": 1, // why\n\t"b": 2\n}'),
        ('{\r\n "a": 1,\r\n}', ADD_B, '{\r\n "a": 1,\r\n "b": 2,\r\n}'),
        ('{"b": 0, "b" : /*x*/ 1}', ADD_B, '{"b": 0, "b" : /*x*/ 2}'),
        ('{\n "a": 1, // why\n "b": 2\n}', REMOVE_B, '{\n "a": 1 // why\n}'),
        ('{\n "b": 2,\n "a": 1\n}', REMOVE_B, '{\n "a": 1\n}'),
        ('{"b": 0, "a": 1, "b": 2}', REMOVE_B, '{"a": 1}'),
        ('{"a": 1}', REMOVE_B, '{"a": 1}'),
        (
            '{\n    "p": {}\n}',
            JsonEdit("extend", ("p", "m"), [{"id": "é"}]),
            '{\n    "p": {\n        "m": [\n            {"id": "é"}\n        ]\n    }\n}',
        ),
    ],
)
def test_an_edit_follows_the_style_of_the_file(before, edit, after):
    assert spliced(before, [edit]) == after


@pytest.mark.parametrize("path", [("a", "b"), ("c", 0), ("a",)])
def test_an_edit_that_has_no_place_is_refused(path):
    with pytest.raises(ConfigError, match="no place"):
        spliced('{"a": 1, "c": []}', [JsonEdit("extend", path, [1])])


NAMES = st.sampled_from(["a", "b", "", '"//,'])
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["x,]", "/*", "\u2028"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n", " /*note,}*/ ", " //note,]\n", "\n  /*note*/"])


def written(value, draw):
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    is_object = isinstance(value, dict)
    labels = [f"{json.dumps(k)}{draw(GAPS)}:" if is_object else "" for k in value]
    items = [
        f"{draw(GAPS)}{label}{written(item, draw)}{draw(GAPS)}"
        for label, item in zip(labels, value.values() if is_object else value, strict=True)
    ]
    body = ",".join(items) + ("," if items and draw(st.booleans()) else "") + draw(GAPS)
    return f"{{{body}}}" if is_object else f"[{body}]"


def containers(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from containers(inner, (*path, step))


@given(st.dictionaries(NAMES, VALUES), VALUES, st.data())
def test_an_edit_changes_one_value_however_the_file_is_laid_out(document, new, data):
    before = written(document, data.draw)
    path, parent = data.draw(st.sampled_from(list(containers(document))))
    steps = list(parent) if isinstance(parent, dict) else list(range(len(parent)))
    action = data.draw(st.sampled_from(["add", "set", "remove"] if steps else ["add"]))
    if action == "remove":
        edit = JsonEdit("remove", (*path, step := data.draw(st.sampled_from(steps))))
        del parent[step]
    elif action == "set" or isinstance(parent, dict):
        step = data.draw(st.sampled_from(steps)) if action == "set" else "new"
        edit = JsonEdit("set", (*path, step), new)
        parent[step] = new
    else:
        edit = JsonEdit("extend", path, [new, new])
        parent += [new, new]

    after = spliced(before, [edit])

    assert parse(after, "f") == document
    if action == "add":
        kept = iter(after)
        assert all(character in kept for character in before)
        assert re.findall("note,.", after) == re.findall("note,.", before)
