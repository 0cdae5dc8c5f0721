"""The terminal offers a refresh for a model that is newer than ama's data."""

import pytest

from tests.support.live import relay_config
from tests.support.models_dev import api_json, models_dev_server, upstream_model
from tests.support.relay import Reply

NEW = "claude-opus-5-9"
QUESTION = "Run `ama models refresh` now?"


@pytest.fixture
def terminal(ama, relay, start):
    ama.configure(**relay_config(relay, NEW))
    with models_dev_server(ama.env) as server:
        server.body = api_json(anthropic={NEW: upstream_model()})
        yield start("one")


def test_after_a_yes_the_session_goes_on_with_the_models_own_data(terminal):
    terminal.see("is newer than ama's data")
    terminal.answer(QUESTION, "y")
    terminal.see(f"relay/{NEW}@messages now has its own limits and prices.")


def test_after_a_no_nothing_is_fetched_and_the_question_is_not_repeated(ama, relay, terminal):
    terminal.answer(QUESTION, "n")
    relay.script(Reply("second reply"))
    terminal.send("two", "second reply")
    terminal.settle()
    assert QUESTION not in terminal.text
    assert not (ama.data_dir / "models-dev.json").exists()
