import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from ama.adapters.config import jsonc
from ama.domain.errors import ConfigError


def complaint(text):
    with pytest.raises(ConfigError) as caught:
        jsonc.parse(text, "f.json")
    return caught.value.message


def test_comments_and_trailing_commas_are_skipped_except_inside_strings():
    text = '// "top\n{"a": "http://x/*y*/,]", /* b\n*/ "b": [1, // c\n], "c": "\\\\",}'
    assert jsonc.parse(text, "f") == {"a": "http://x/*y*/,]", "b": [1], "c": "\\"}


def test_a_syntax_error_gives_file_line_and_cause_but_no_value():
    message = complaint('{\n/* two\nlines */\n"apiKey": "sk-secret" "b": 1}')
    assert message.startswith("f.json, line 4 ")
    assert "expected a comma or the end of the object" in message
    assert "sk-secret" not in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 100_000, "limit of 200"),
        (" // nothing\n", "is empty"),
        ('{"a": NaN}', "line 1"),
        ('{"a": [1', "the file ends"),
        ("/*" + '\\"' * 300_000, "is empty"),
        ('"' + '\\"' * 300_000, "the file ends"),
    ],
    ids=["deep", "empty", "nan", "cut", "open comment", "open string"],
)
def test_what_cannot_be_read_is_named(text, cause):
    assert cause in complaint(text)


@given(st.text('{}[]",:/*\\\n 1a\ud800'))
def test_any_text_gives_a_value_or_a_config_error(text):
    try:
        value = jsonc.parse(text, "f")
    except ConfigError:
        return
    assert jsonc.parse(json.dumps(value), "f") == value


def test_a_file_over_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(b" " * (8 * 1024 * 1024) + b"1")
    with pytest.raises(ConfigError, match="limit of 8 MB"):
        jsonc.read(tmp_path / "big")


def test_a_models_complaint_has_the_json_path_and_no_value(tmp_path):
    class Script(BaseModel):
        delays: list[int]

    (tmp_path / "s").write_text('{"delays": [1, "sk-secret"]}')
    with pytest.raises(ConfigError, match=r"delays\[1\] should be a valid integer") as caught:
        jsonc.load(tmp_path / "s", Script.model_validate)
    assert "sk-secret" not in caught.value.message
