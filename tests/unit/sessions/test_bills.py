"""A reply is billed alike, whether its line is the usual one or has to be parsed in full."""

import json

import pytest

from ama.adapters.sessions.archive import FileSessionArchive
from ama.adapters.sessions.codec import to_json_line, to_json_value
from ama.domain.errors import SessionError
from ama.domain.report.bill import REPLY, BilledRequest
from tests.support.sessions import chain, header, reply

SAID = reply(9, read=7000, write=500)
BILLED = BilledRequest("00000000", REPLY, SAID.timestamp, "relay/sonnet", SAID.usage, SAID.cache)


@pytest.fixture
def billed(tmp_path):
    def requests(without=None, **changes):
        entry = to_json_value(chain(SAID)[0])
        entry["message"].update(changes)
        entry["message"].pop(without, None)
        path = tmp_path / "session.jsonl"
        path.write_bytes(to_json_line(header()) + json.dumps(entry).encode() + b"\n")
        return FileSessionArchive(tmp_path).bill(str(path)).requests

    return requests


@pytest.mark.parametrize(
    "oddity", [{}, {"content": "\ud800"}, {"without": "timestamp"}, {"without": "stopReason"}]
)
def test_an_odd_reply_is_billed_as_a_usual_one(billed, oddity):
    assert billed(**oddity) == [BILLED]


def test_a_finished_reply_with_no_tokens_is_billed_but_one_with_an_empty_usage_is_not(billed):
    assert len(billed(usage={"output": 0})) == 1
    assert billed(usage={}) == []


def test_a_wrong_count_is_named(billed):
    with pytest.raises(SessionError, match=r"line 2: usage\.output is wrong"):
        billed(usage={"output": "many"})
