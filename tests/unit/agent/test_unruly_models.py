"""Models that say nothing, write their calls as text, or go round in circles."""

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import text_of
from tests.support.agent import World, calls, says

THINKS_ONLY = {"steps": [{"thinking": "Hm."}]}
CALLS_AS_TEXT = [
    "I will save it.\n<function=write>\n<parameter=path>a.txt</parameter>\n</function>",
    '<tool_call>\n{"name": "write", "arguments": {"path": "a.txt"}}\n</tool_call>',
    "<function=Write><parameter=file_path>a.txt</parameter></function>",
    '<tool_call>{"name": "write_file", "arguments": {"path": "a.txt"}}</tool_call>',
    "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch",
    '[TOOL_CALLS]write{"path": "a.txt"}',
    '<invoke name="write"><parameter name="path">a.txt</parameter></invoke>',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>write\n{}",
    '```json\n{"name": "write", "parameters": {"path": "a.txt"}}\n```',
]


def notes(request):
    return [text_of(m.content) for m in request.messages if m.role == "user"][1:]


@pytest.mark.parametrize("useless", [says(""), says(" \n"), THINKS_ONLY, *map(says, CALLS_AS_TEXT)])
async def test_a_reply_that_does_nothing_is_asked_for_again(useless):
    world = World(calls("read"), useless, calls("write"), says("Saved."))
    result = await world.run()
    assert (result.text, result.error) == ("Saved.", None)
    assert len(notes(world.sent()[-1])) == len(world.of_type("notification")) == 1


@pytest.mark.parametrize(
    ("useless", "code"), [(says(""), "reply_empty"), (says(CALLS_AS_TEXT[0]), "reply_call_as_text")]
)
async def test_the_third_such_reply_in_a_row_fails_the_run(useless, code):
    world = World(useless, useless, calls("read"), *[useless] * 3, says("Back."))
    result = await world.run()
    assert (len(world.sent()), result.stop_reason, result.error.code) == (6, "error", code)
    assert (await world.session.prompt(Prompt("again"))).text == "Back."


@pytest.mark.parametrize(
    "answer",
    [
        "Qwen writes `<function=write>` for a call.",
        "Like this:\n```xml\n<function=write>\n</function>\n```",
        "The template has a <tool_call> tag that you can read about.",
        "The format:\n```\n*** Begin Patch\n*** Add File: a\n*** End Patch\n```",
        '{"name": "Ada", "arguments": {}}',
    ],
)
async def test_talk_about_calls_is_an_answer(answer):
    result = await World(says(answer)).run()
    assert (result.text, result.error) == (answer, None)


async def test_pieces_of_text_are_joined_as_they_came():
    steps = [{"text": '{"a": "lea', "signature": "s"}, {"thinking": "Hm."}, {"text": 'king"}'}]
    assert (await World({"steps": steps}).run()).text == '{"a": "leaking"}'


SAME = calls(("bash", {"command": "make"}))


def writes(text, path="a"):
    return calls(("write", {"path": path, "content": text}))


async def test_a_repeated_call_is_pointed_out_at_the_third_and_stopped_at_the_eighth():
    world = World(*[SAME] * 60)
    result = await world.run()
    assert [len(notes(request)) for request in world.sent()] == [0] * 3 + [1] * 5
    assert (result.limit.kind, result.limit.value) == ("repeats", 8)
    await world.session.prompt(Prompt("keep trying"))
    assert len(world.sent()) == 16


async def test_a_new_description_does_not_make_a_command_new():
    tries = (calls(("bash", {"command": "make", "description": str(n)})) for n in range(9))
    assert (await World(*tries, says()).run()).limit.kind == "repeats"


@pytest.mark.parametrize(
    "circle",
    [
        [SAME, calls("read")],
        [writes("1")],
        [writes("1"), writes("2", "b"), SAME],
        [calls("nope")],
        [calls(("read", {"tokens": 7000}))],
    ],
)
async def test_any_circle_that_brings_nothing_new_is_stopped(circle):
    world = World(*circle * 30)
    assert (await world.run()).limit.kind == "repeats"
    assert len(world.sent()) <= 9 * len(circle)


@pytest.mark.parametrize(
    "progress",
    [
        lambda n: [SAME, writes(str(n % 2))],
        lambda n: [SAME, calls(("read", {"says": str(n)}))],
        lambda n: [calls(("bash", {"command": "sleep 30 && gh run view"}))],
        lambda n: [calls(("bash", {"command": "sleep 30"})), SAME],
        lambda n: [calls(("bash", {"command": "until test -f done; do sleep 5; done"}))],
    ],
    ids=["a changed file", "a new result", "waiting", "waiting between looks", "a wait loop"],
)
async def test_work_that_moves_on_is_no_circle(progress):
    world = World(*[reply for n in range(12) for reply in progress(n)], says("Done."))
    assert (await world.run()).text == "Done."
    assert notes(world.sent()[-1]) == []
