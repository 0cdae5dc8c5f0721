import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.common.pipes import LineSplitter
from ama.domain.errors import UsageError
from ama.rpc.dispatch import parse_line


def split(*chunks, **limit):
    splitter = LineSplitter(**limit)
    lines = [line for chunk in (*filter(None, chunks), b"") for line in splitter.feed(chunk)]
    return [line if isinstance(line, bytes) else "refused" for line in lines]


def test_only_a_line_feed_ends_a_line_and_the_last_needs_none():
    text = '{"type":"a\u2028b"}\r\n\r\n \n{"type":"c"}'
    assert [parse_line(line)["type"] for line in split(text.encode())] == ["a\u2028b", "c"]


def test_a_long_line_is_refused_before_it_ends_and_the_next_is_read():
    splitter = LineSplitter(max_bytes=8)
    (refusal,) = splitter.feed(b"123456789")
    assert "limit" in refusal.message
    assert splitter.feed(b"x" * 100) == []
    assert splitter.feed(b"rest\n12345678\n") == [b"12345678"]


@given(st.lists(st.sampled_from([b"\n", b"\r", b"a", b"bcdef", b" "])).map(b"".join))
def test_where_the_chunks_are_cut_makes_no_difference(data):
    bytewise = (data[at : at + 1] for at in range(len(data)))
    assert split(*bytewise, max_bytes=8) == split(data, max_bytes=8)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{", "not JSON"),
        (b'{"type":"\xff"}', "UTF-8"),
        (b'{"type":"a","n":NaN}', "not JSON"),
        (b"[" * 1_000_000, "200 levels"),
        (b'["\\ud83d",' + b"[" * 1_000_000, "200 levels"),
        (b"[]", '"type"'),
        (b'{"type":1}', '"type"'),
    ],
    ids=range(7),
)
def test_a_bad_line_is_refused_with_its_cause(line, cause):
    with pytest.raises(UsageError, match=cause):
        parse_line(line)


@pytest.mark.parametrize("half", [chr(0xD83D), chr(0xDE00), chr(0xD83D) + "é"], ids=ascii)
def test_half_an_emoji_and_a_byte_order_mark_are_taken(half):
    line = b"\xef\xbb\xbf" + json.dumps({"type": f"a{half}"}).encode()
    assert parse_line(line) == {"type": f"a\ufffd{half[1:]}"}


@given(st.binary() | st.text('{}[]":,\\utype d83e-19').map(str.encode))
def test_any_line_gives_a_command_or_a_typed_error(line):
    try:
        kind = parse_line(line)["type"]
    except UsageError as error:
        kind = error.code
    assert isinstance(kind, str)
