import asyncio
import json
from dataclasses import replace
from typing import get_args

import pytest

from ama.application.session.inbox import Prompt
from ama.common.verdicts import why_denied
from ama.domain.conversation.messages import text_of
from ama.domain.errors import HostError
from ama.domain.permissions.action import Action, Cause, Verdict
from ama.domain.permissions.denials import denial_text
from ama.domain.resources.hooks import Hook, HookExit, with_claude_names
from tests.support.agent import World, calls, says


def answering(decision):
    async def approver(request):
        return decision

    return approver


def hook(world, event, *exits, matcher=None):
    name = f"hook{len(world.loaded_hooks)}"
    world.loaded_hooks.append(Hook(event, matcher, name, 1000, "hooks.json"))
    world.hook_exits[name] = [
        HookExit(0, json.dumps(each), "") if isinstance(each, dict) else each for each in exits
    ]


async def test_unattended_a_question_is_a_denial():
    world = World(calls("write"), says(), mode="default")
    assert [denied.tool_name for denied in (await world.run()).denied] == ["write"]
    assert world.tool_log == []


@pytest.mark.parametrize(
    ("decision", "questions", "runs", "granted"),
    [
        ("deny", 2, 0, []),
        ("nonsense", 2, 0, []),
        ("allow", 2, 2, []),
        ("allow_session", 1, 2, []),
        ("allow_always", 1, 2, ["write"]),
    ],
)
async def test_an_answer_lasts_as_long_as_it_says(decision, questions, runs, granted):
    world = World(calls("write"), calls("write"), says(), mode="default")
    await world.run(approver=answering(decision))
    assert len(world.of_type("permission_request")) == questions
    assert (len(world.tool_log) // 2, world.granted) == (runs, granted)


async def test_an_unanswered_question_times_out_as_a_denial():
    world = World(calls("write"), says(), mode="default")
    session = await world.open(approver=lambda request: asyncio.Event().wait())
    session._parts.permissions.timeout_ms = 600_000
    run = session.start(Prompt("go"))
    await world.clock.advance(600)
    assert (await run).denied
    assert world.of_type("permission_resolved")[0].decision == "deny"


@pytest.mark.parametrize(
    "ended",
    [
        HookExit(2, "", "no"),
        HookExit(1, "", "crashed"),
        HookExit(None, "", ""),
        HookExit(0, "{broken", ""),
        {"decision": "maybe"},
        {"decision": "block"},
        {"updatedInput": 5},
        {"hookSpecificOutput": {"permissionDecision": "deny"}},
        {"hookSpecificOutput": {"permissionDecision": "ask"}},
        {"hookSpecificOutput": {"permissionDecision": "defer"}},
        {"hookSpecificOutput": {"decision": {"behavior": "deny"}}},
        {"hookSpecificOutput": {"permissionDecision": "allow"}, "decision": "block"},
        {"continue": False},
        {"permission": "deny"},
        HookExit(0, 'checking\n{"decision": "deny"}', ""),
        HookExit(0, "DENY\n", ""),
    ],
)
async def test_a_guard_that_objects_breaks_or_times_out_denies(ended):
    world = World(calls("write"), says())
    hook(world, "PreToolUse", {"decision": "allow"})
    hook(world, "PreToolUse", ended)
    assert (await world.run()).denied
    assert world.tool_log == []


@pytest.mark.parametrize(
    ("ended", "code", "cause"),
    [
        (HookExit(None, "", ""), "hook_timed_out", "it did not finish within 1000 ms"),
        (HookExit(3, "", ""), "hook_exited", "it exited with 3"),
        (HookExit(3, "", "oops\n"), "hook_complained", "it exited with 3: oops"),
        ({"updatedInput": 5}, "hook_wrong_type", "its `updatedInput` has the wrong type"),
        ({"decision": "maybe"}, "hook_unknown_decision", "its decision is none of allow, "),
    ],
)
async def test_a_host_gets_a_broken_hooks_cause_as_a_code_and_the_model_as_words(
    ended, code, cause
):
    world = World(calls("write"), says())
    hook(world, "PreToolUse", ended)
    await world.run()
    (note,) = world.of_type("notification")
    assert (note.code, note.fields["cause"].code) == ("hook_failed", code)
    assert f"of hooks.json failed: {cause}" in note.message
    assert note.message in world.results()[0]


@pytest.mark.parametrize(("mode", "runs"), [("default", True), ("plan", False)])
async def test_a_hook_waives_a_question_but_not_a_denial(mode, runs):
    world = World(calls("write"), says(), mode=mode)
    hook(world, "PreToolUse", {"decision": "allow"})
    await world.run()
    assert bool(world.tool_log) is runs


@pytest.mark.parametrize(
    ("matcher", "fits"),
    [
        *((each, True) for each in ("write", "edit|Write", "wr*", "/^w/", "/^Write$/")),
        *((each, True) for each in (".*", "^Write$", "Wr.*", "Edit, Write")),
        *((each, False) for each in ("bash", "wr", "mcp__.*")),
    ],
)
async def test_a_matcher_picks_the_tools(matcher, fits):
    world = World(calls("write"), says())
    hook(world, "PreToolUse", {}, matcher=matcher)
    await world.run()
    assert bool(world.hook_calls) is fits


async def test_hooks_rewrite_and_add_context_without_touching_the_system_prompt():
    world = World(calls(("read", {"says": "old"})), says())
    hook(world, "SessionStart", HookExit(0, "branch: main", ""))
    hook(world, "UserPromptSubmit", {"updatedPrompt": "better"})
    hook(world, "PreToolUse", {"updatedInput": {"says": "new"}})
    hook(world, "PostToolUse", {"additionalContext": "linted"})
    await world.run()
    request = world.sent()[-1]
    assert [text_of(m.content) for m in request.messages[:2]] == ["better", "branch: main"]
    assert world.results() == ["new\nlinted"]
    assert "branch: main" not in request.system


async def test_a_blocked_prompt_is_not_sent():
    world = World()
    hook(world, "UserPromptSubmit", HookExit(2, "", "not today"))
    assert (await world.run()).error.message == "not today"
    assert world.sent() == []


async def test_a_stop_hook_sends_the_model_back_but_not_for_ever():
    world = World()
    hook(world, "Stop", {"decision": "block", "reason": "Run the tests."})
    await world.run()
    assert text_of(world.sent()[1].messages[-1].content) == "Run the tests."
    assert len(world.sent()) == 6


async def test_a_start_hook_can_stop_the_session():
    world = World()
    hook(world, "SessionStart", HookExit(2, "", "wrong branch"))
    with pytest.raises(HostError, match="wrong branch"):
        await world.open()


async def test_half_a_surrogate_pair_from_a_hook_is_mended():
    world = World(says())
    hook(world, "UserPromptSubmit", {"updatedPrompt": "a\ud83d"})
    await world.run()
    assert text_of(world.sent()[0].messages[0].content) == "a\ufffd"


def asking_bash(command):
    """A world whose model runs one command, in the mode that asks."""
    world = World(calls(("bash", {"command": command})), says(), mode="default")
    tool, action = world.tools["bash"], Action("bash", "execute", command=command)
    plan = tool.plan
    tool.plan = lambda arguments: replace(plan(arguments), action=action)
    return world


@pytest.mark.parametrize(("command", "asked"), [("make", []), ("git reset --hard", ["dangerous"])])
async def test_a_hooks_allow_does_not_lift_a_dangerous_commands_question(command, asked):
    world = asking_bash(command)
    hook(world, "PreToolUse", {"decision": "allow"})
    await world.run(approver=answering("deny"))
    assert [request.reason for request in world.of_type("permission_request")] == asked
    assert bool(world.tool_log) is not bool(asked)


@pytest.mark.parametrize(("command", "runs"), [("make", True), ("env make", False)])
async def test_a_hook_allows_no_more_than_its_matcher_covers(command, runs):
    world = asking_bash(command)
    hook(world, "PreToolUse", {"decision": "allow"}, matcher="bash(make*)")
    await world.run()
    assert world.hook_calls
    assert bool(world.tool_log) is runs


def test_a_hook_written_for_claude_code_gets_the_result_as_an_object():
    payload = {"toolName": "write", "toolInput": {}, "toolResult": "Created.", "isError": False}
    response = with_claude_names(payload, "/app/a.py")["tool_response"]
    assert response == {"success": True, "stdout": "Created.", "filePath": "/app/a.py"}


async def test_a_hook_written_for_claude_code_finds_its_fields_and_is_understood():
    edits = [{"oldText": "a", "newText": "b"}]
    world = World(calls(("write", {"path": "a.py", "edits": edits})), says(), mode="default")
    specific = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": {"says": "new"},
        "additionalContext": "checked",
    }
    reply = {"hookSpecificOutput": specific, "systemMessage": "Rewrote it.", "continue": True}
    hook(world, "PreToolUse", reply)
    await world.run()
    seen = world.hook_calls[0]
    assert (seen["hook_event_name"], seen["tool_name"]) == ("PreToolUse", "Write")
    assert seen["tool_input"] == {"file_path": "a.py", "old_string": "a", "new_string": "b"}
    assert world.results() == ["new\nchecked"]
    assert [note.message for note in world.of_type("notification")] == ["Rewrote it."]


@pytest.mark.parametrize("reply", [{"decision": "ask"}, {"blocked": True}, {"continue": False}])
async def test_a_prompt_guard_whose_reply_cannot_be_followed_blocks(reply):
    world = World()
    hook(world, "UserPromptSubmit", reply)
    assert (await world.run()).error.code == "blocked_by_hook"
    assert world.sent() == []


async def test_a_field_that_an_event_does_not_take_is_reported_and_the_rest_is_used():
    world = World(calls("write"), says())
    hook(world, "PostToolUse", {"updatedInput": {}, "additionalContext": "linted"})
    await world.run()
    assert world.results() == ["done\nlinted"]
    assert "updatedInput" in world.of_type("notification")[0].message


async def test_a_stop_hook_that_says_not_to_continue_ends_the_run():
    world = World()
    hook(world, "Stop", {"decision": "block", "reason": "More."})
    hook(world, "Stop", {"continue": False})
    await world.run()
    assert len(world.sent()) == 1


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
async def test_a_tool_hook_that_says_not_to_continue_ends_the_run(event):
    world = World(calls("write"), says())
    hook(world, event, {"continue": False, "stopReason": "Out of hours."})
    await world.run()
    assert len(world.sent()) == 1
    assert [note.message for note in world.of_type("notification")] == ["Out of hours."]


async def test_a_question_and_a_denial_carry_their_cause_as_a_code():
    world = asking_bash("git restore .")
    result = await world.run(approver=answering("deny"))
    asked = world.of_type("permission_request")[0].verdict
    assert (asked.cause, asked.subject) == ("uncommitted_work", "git restore")
    assert result.denied[0].verdict.cause == "declined"


@pytest.mark.parametrize("cause", [each for each in get_args(Cause) if each != "allowed"])
def test_every_cause_has_words_for_the_model_and_for_a_person(cause):
    verdict = Verdict("deny", cause, "x")
    assert denial_text(verdict)
    assert why_denied(verdict)
