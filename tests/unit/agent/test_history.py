from dataclasses import replace

import pytest

from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.repair import repair
from ama.domain.conversation.size import text_tokens
from ama.domain.resources.prompts import Template
from ama.domain.text import printable
from ama.domain.usage import Usage
from tests.support.agent import MAIN, model

USER = UserMessage((Text("hi"),))


def reply(*blocks, stop="toolUse"):
    return AssistantMessage(blocks, "fake", "fake", "main", Usage(), stop)


def call(call_id):
    return ToolCall(call_id, "read", {}, thought_signature="signed")


def result(call_id):
    return ToolResultMessage(call_id, "read", (Text("text"),))


def test_an_unanswered_call_gets_an_error_and_a_stray_result_is_dropped():
    repaired = repair([reply(call("a"), call("b")), result("b"), result("z"), USER], MAIN)
    assert [(m.tool_call_id, m.is_error) for m in repaired[1:-1]] == [("b", False), ("a", True)]


def test_a_failed_reply_is_dropped_with_its_results():
    assert repair([USER, reply(call("a"), stop="error"), result("a")], MAIN) == (USER,)


def test_reused_ids_are_made_unique_in_call_and_result_alike():
    history = [reply(call("a"), call("a")), result("a"), result("a"), reply(call("a")), result("a")]
    repaired = repair(history, MAIN)
    call_ids = [c.id for m in repaired if m.role == "assistant" for c in m.tool_calls]
    assert len(set(call_ids)) == 3
    assert call_ids == [m.tool_call_id for m in repaired if m.role == "toolResult"]


def test_signatures_reach_only_the_model_that_made_them():
    signed = reply(Thinking("why", "sig"), Thinking("", "opaque", redacted=True), call("a"))
    assert repair([signed], MAIN)[0] is signed
    foreign = repair([signed], model("other"))[0]
    assert foreign.content == (Text("why"), replace(call("a"), thought_signature=None))


def test_a_text_only_model_is_told_of_an_image_in_words():
    (seen,) = repair([UserMessage((Image("AAAA", "image/png"),))], MAIN)
    assert "image omitted" in seen.content[0].text


def test_a_cjk_character_counts_as_a_token():
    assert text_tokens("你好世界abcd") == 5


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("$2 then $1", 'a "b c"', "b c then a"),
        ("$@ | ${@:2}", "don't stop now", "don't stop now | stop now"),
        ("${1:-main}", "", "main"),
        ("$1 $2", "$2 x", "$2 x"),
        ("Review it.", "a.py", "Review it.\n\na.py"),
    ],
)
def test_a_template_takes_its_arguments(body, arguments, expected):
    assert Template("t", "", body).expand(arguments) == expected


def test_control_sequences_are_removed_and_text_is_kept():
    assert printable("a\x1b]0;title\x07b\x1b[2Jc\rd\u202ee\n\t你") == "abcde\n\t你"
