"""A session goes on, whatever its tools put out and whatever comes in place of a summary."""

import json
import random
from dataclasses import dataclass

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.conversation.messages import Text, Thinking, ToolCall, text_of
from ama.domain.models.failure import CallFailed
from ama.domain.usage import Usage
from tests.support.agent import World, model

ALPHABETS = {
    "prose": "the quick brown fox ",
    "chinese": "缓存未命中的原因是前缀变了",
    "dense": "0123456789+/=",
    "emoji": "🙂🚀🧪",
}
SUMMARY = "## Goal\nShip it."


def counted(text):
    """Unlike ama's estimate, a digit is a token and a wide character costs its bytes."""
    letters = sum(map(text.count, "abcdefghijklmnopqrstuvwxyz "))
    return letters // 4 + len(text.encode()) - letters


def words_in(message):
    for block in getattr(message, "content", ()):
        match block:
            case Text(text) | Thinking(text):
                yield text
            case ToolCall():
                yield json.dumps(block.arguments, ensure_ascii=False)


@dataclass
class Server:
    """Refuses what passes its window, and cuts a summary off at the output limit.

    A step is a list of calls. When none is left, the model says that it is done.
    """

    window: int
    steps: list
    summary: str = SUMMARY
    thought: str = ""
    thought_in_turns: str = ""
    reports_usage: bool = True

    def __post_init__(self):
        self.requests, self.refused = [], 0

    async def send(self, request, credential, reply):
        words = (text for message in request.messages for text in words_in(message))
        size = counted(request.system) + sum(map(counted, words))
        if size + 256 > self.window:
            self.refused += 1
            raise CallFailed("overflow", "The prompt is too long.")
        assert request.messages[-1].role != "assistant"
        self.requests.append(request)
        reply.start()
        is_cut = False
        if request.purpose == "summary":
            left = 4 * (request.max_tokens or request.model.max_tokens) - len(self.thought)
            reply.write("thinking", self.thought)
            reply.write("text", self.summary[: max(0, left)])
            is_cut = len(self.summary) > left
        elif self.steps:
            reply.write("thinking", self.thought_in_turns)
            for name, arguments in self.steps.pop(0):
                reply.append(reply.open("toolcall", "", name), json.dumps(arguments))
        else:
            reply.write("text", "Done.")
        if self.reports_usage:
            reply.usage = Usage(size, sum(counted(part.text) for part in reply.parts))
        reply.finish("length" if is_cut else "stop")


def world_on(server, outputs=(), *, window_is_known=True):
    window = server.window if window_is_known else None
    world = World(models=[model("m", context_window=window, max_tokens=32_000, reasoning=False)])
    world.gateway = server
    tool = world.tools["read"]
    plan = tool.plan
    tool.plan = lambda arguments: plan({"says": outputs[arguments["n"]]})
    return world


def reads(*numbers):
    return [("read", {"n": n, "path": f"f{n}.py"}) for n in numbers]


def numbered(chars):
    return "\n".join(f"{n}\t{'the quick brown fox ' * 3}" for n in range(1, chars // 66))


def filling(window, **behaviour):
    """Talk that only a summary can shorten, about twice the window of it."""
    steps = [[("bash", {"n": n, "command": "abc " * (window // 10)})] for n in range(20)]
    return world_on(Server(window, steps, **behaviour))


def summaries_in(world):
    return [event.result.summary for event in world.of_type("compaction_end") if event.result]


@pytest.mark.parametrize(
    "behaviour",
    [
        {"summary": "## 目标\n修好登录。\n## 进展\n测试已通过。"},
        {"summary": "The user wants the login fixed. " * 8},
        {"summary": "## Goal\n" + "abc " * 4500 + "END"},
        {"thought": "abc " * 6000},
    ],
    ids=["other headings", "no headings", "long", "thinks first"],
)
async def test_any_real_summary_is_used_whole(behaviour):
    world = filling(64_000, **behaviour)
    assert (await world.run()).text == "Done."
    assert len(summaries_in(world)) == len(world.sent("summary")) > 0
    assert world.gateway.summary.strip() in summaries_in(world)[0]
    assert " words" in text_of(world.sent("summary")[0].messages[-1].content)


async def test_an_endless_summary_is_cut_to_a_part_of_the_window():
    world = filling(8192, summary="## Goal\n" + "abc " * 50_000)
    assert (await world.run()).text == "Done."
    assert 0 < max(map(counted, summaries_in(world))) < 8192 // 3


async def test_without_a_summary_the_work_goes_on_and_the_task_is_kept():
    world = filling(8192, summary="")
    assert (await world.run("Fix the login.")).text == "Done."
    assert "Fix the login." in text_of(world.sent()[-1].messages[0].content)
    assert len(world.sent("summary")) < len(world.sent())


@pytest.mark.parametrize(("window", "count"), [(32_768, 5), (8192, 1)])
async def test_the_results_of_a_step_share_the_room_and_say_how_to_read_on(window, count):
    world = world_on(Server(window, [reads(*range(count))]), [numbered(29_000)] * count)
    world.agents_md = "abc " * 1500
    assert (await world.run()).text == "Done."
    assert (world.gateway.refused, world.sent("summary"), len(world.results())) == (0, [], count)
    for result in world.results():
        *lines, note = result.split("\n")
        assert lines == numbered(29_000).split("\n")[: len(lines)]
        assert f"offset={len(lines) + 1}" in note
        assert counted(result) > window / count / 3


async def test_a_prompt_larger_than_the_window_is_refused_before_it_costs_anything():
    world = world_on(Server(8192, []))
    await world.run("hello")
    assert (await world.session.prompt(Prompt("abc " * 9000))).error.code == "overflow"
    assert (await world.session.prompt(Prompt("shorter"))).text == "Done."
    assert (world.gateway.refused, len(world.gateway.requests)) == (0, 2)


async def test_a_prompt_that_the_server_refuses_is_never_cut_and_costs_no_history():
    world = world_on(Server(8192, [reads(0)]), [numbered(9000)], window_is_known=False)
    await world.run()
    results, requests = world.results(), world.sent()
    assert (
        "latest prompt" in (await world.session.prompt(Prompt("0123456789" * 1500))).error.message
    )
    assert (world.results(), world.sent()) == (results, requests)
    assert (await world.session.prompt(Prompt("shorter"))).text == "Done."


async def test_a_long_session_goes_on_with_a_smaller_model():
    world = filling(200_000)
    await world.run()
    world.gateway.window = 8192
    world.session._parts.choice.model = model("small", context_window=8192)
    assert (await world.session.prompt(Prompt("on"))).text == "Done."
    assert world.gateway.refused == 0


@pytest.mark.parametrize("seed", range(60))
async def test_a_run_goes_on_in_any_window_with_any_tool_output(seed):
    chance = random.Random(seed)

    def text(most_chars):
        line = ALPHABETS[chance.choice(list(ALPHABETS))] * 4 + chance.choice(["\n", ""])
        return (line * (most_chars // len(line) + 1))[: chance.randint(1, most_chars)]

    window = chance.choice([8000, 8192, chance.randint(8000, 40_000), 131_072])
    outputs, steps = [], []
    for _ in range(chance.randint(1, 14)):
        first = len(outputs)
        outputs += [text(chance.choice([300, 60_000])) for _ in range(chance.choice([1, 1, 5, 40]))]
        steps.append(reads(*range(first, len(outputs))))
        if chance.random() < 0.2:
            steps.append([("write", {"path": f"w{first}", "content": text(window)})])
    server = Server(
        window,
        steps,
        summary=chance.choice([SUMMARY, "", "OK", f"## Goal\n{text(40_000)}"]),
        thought=chance.choice(["", "abc " * 3000]),
        thought_in_turns=chance.choice(["", "abc " * 1500]),
        reports_usage=chance.random() < 0.8,
    )
    world = world_on(server, outputs, window_is_known=chance.random() < 0.8)
    world.agents_md = "abc " * 1500
    result = await world.run()
    assert (result.error, result.text, server.steps) == (None, "Done.", [])
    assert (await world.session.prompt(Prompt("more"))).text == "Done."
