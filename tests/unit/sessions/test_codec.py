import json
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import ClassVar

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.adapters.sessions.codec import to_json_line, to_json_value
from ama.adapters.sessions.decoding import (
    Malformed,
    decode_entry,
    decode_header,
    decode_message,
    parse_line,
)
from ama.domain.conversation.entries import ContextEdit, Custom, Unknown
from ama.domain.conversation.messages import Text
from ama.domain.conversation.stream import Delta
from ama.domain.usage import Usage
from tests.support.sessions import chain, header, one_of_everything, user

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)
PLACE = {"id": "a", "parentId": None, "timestamp": "2026-10-05T12:00:00.000Z"}


def there_and_back(entry):
    return decode_entry(parse_line(to_json_line(entry)))


def test_a_record_has_its_tag_first_camel_keys_and_only_the_nulls_it_asks_for():
    @dataclass
    class Fallback:
        type: ClassVar[str] = "model_fallback"
        from_: str
        raw_data: dict
        left_out: None = None
        exit_code: None = field(default=None, metadata={"nullable": True})

    assert to_json_line(Fallback("a", {"snake_key": None, "at": PurePosixPath("/x")})) == (
        b'{"type":"model_fallback","from":"a","rawData":{"snake_key":null,"at":"/x"},'
        b'"exitCode":null}\n'
    )
    delta = {"type": "text_delta", "contentIndex": 0, "delta": "x"}
    assert to_json_value(Delta("text_delta", 0, "x")) == delta


def test_entries_headers_and_usage_have_the_documented_shape():
    edit = {"type": "context_edit", "targetId": "t", "replacement": None, "reason": "retry"}
    assert to_json_value(*chain(ContextEdit("t", None, "retry"))) == PLACE | edit | {"id": "0" * 8}
    assert to_json_value(header(parent="/p"))["parentSession"] == "/p"
    assert to_json_value(Usage(1, 2, 3, 4, 4)) == {
        "input": 1,
        "output": 2,
        "cacheRead": 3,
        "cacheWrite": 4,
        "cacheWrite1h": 4,
        "totalTokens": 10,
    }


@pytest.mark.parametrize("entry", one_of_everything(), ids=lambda entry: type(entry.item).__name__)
def test_an_entry_is_the_same_bytes_after_a_resume(entry):
    assert repr(there_and_back(entry)) == repr(entry)
    assert to_json_line(there_and_back(entry)) == to_json_line(entry)


@given(JSON)
def test_free_form_data_keeps_its_order_and_its_number_types(data):
    assert repr(there_and_back(*chain(Custom("x", data))).item.data) == repr(data)


def test_a_line_is_utf8_with_no_break_inside():
    line = to_json_line(user("a\u2028b\u2029c\ud83d\n")).decode()
    assert len(line.splitlines()) == 1
    assert json.loads(line)["content"][0]["text"] == "a\u2028b\u2029c\ufffd\n"


def test_another_writers_lone_surrogate_is_no_damage():
    assert parse_line(rb'{"text":"cut \ud83d"}') == {"text": "cut \ufffd"}


def test_data_as_deep_as_a_model_may_send_can_be_read_back():
    (entry,) = chain(Custom("x", json.loads("[" * 200 + "]" * 200)))
    assert there_and_back(entry) == entry
    for depth in (300, 100_000):
        with pytest.raises(Malformed):
            parse_line(b'{"a":' + b"[" * depth + b"]" * depth + b"}")


def test_string_content_and_unknown_fields_and_roles_are_taken():
    assert decode_message({"role": "user", "content": "hi", "mood": 1}).content == (Text("hi"),)
    later = {"type": "message", "message": {"role": "narrator"}}
    assert decode_entry(PLACE | later).item == Unknown(later)


def test_a_header_keeps_the_release_that_wrote_it():
    written = to_json_value(header()) | {"agent": {"name": "ama", "version": "0.1.0"}}
    assert to_json_value(decode_header(written)) == written
    assert decode_header(written | {"agent": "ama"}) == header()
