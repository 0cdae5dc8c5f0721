from dataclasses import replace

from ama.domain.conversation.messages import Text, ToolCall, ToolResultMessage
from ama.domain.conversation.past_calls import PastCall, with_past_calls
from tests.support.sessions import chain, reply, user


def calling(*paths, **fields):
    calls = tuple(ToolCall(path, "read", {"path": path}) for path in paths)
    return replace(reply(), content=calls, **fields)


def result(call_id):
    return ToolResultMessage(call_id, "read", (Text("text"),))


def shown(*items):
    return [
        (each.arguments.get("path"), each.result.is_error) if isinstance(each, PastCall) else "said"
        for each in with_past_calls(chain(*items))
    ]


def test_a_call_without_a_result_is_shown_as_failed_before_the_next_message():
    items = (calling("a", "b"), result("b"), user("go on"), calling("c"))
    assert shown(*items) == ["said", ("b", False), ("a", True), "said", "said", ("c", True)]


def test_the_calls_of_a_failed_reply_never_ran():
    assert shown(calling("a", stop_reason="aborted")) == ["said"]


def test_a_result_whose_call_is_cut_off_is_shown_without_arguments():
    assert shown(result("a")) == [(None, False)]
