"""MCP tools in a run: their cost, their permissions, and what they are given."""

import json
import re
import sys
from pathlib import Path

import pytest

from ama import Client
from ama.container import Container
from tests.support.live import CHANNELS, SONNET, relay_config
from tests.support.mcp_runs import call, results_of, search
from tests.support.mcp_server import config, configure, tool
from tests.support.relay import Call, Reply


def listing(ama, *tools):
    path = ama.home / "tools.json"
    path.write_text(json.dumps(tools))
    return path


def test_the_first_request_is_small_and_starts_and_loads_nothing(ama, relay):
    ama.here("-p", "hi")
    many = {f"server-{n}": config(description="Does much. " * 9) for n in range(100)}
    configure(ama, loud={"command": "touch", "args": ["started"]}, **many)
    run = ama("-p", "hi", env={"PYTHONPROFILEIMPORTTIME": "1"})

    without, with_mcp = relay.requests
    added = [block for block in with_mcp.tool_blocks if block.name == "mcp"]
    assert "mcp" not in without.tools
    assert "loud, server-0" in added[0].text
    assert len(added[0].text.encode()) <= 900
    assert not (ama.cwd / "started").exists()
    assert re.search(r"\| +ama\.application\.mcp", run.stderr)
    assert not re.search(r"\| +mcp\b", run.stderr)


def test_a_search_reaches_every_page_and_its_tool_can_be_called(ama, relay):
    tools = [tool(f"a{n}", "Filler.") for n in range(120)]
    configure(
        ama, t=config(listing(ama, *tools, tool("weather", "查询城市的天气", required=["c"])))
    )
    found, lacking, called, unknown = results_of(
        ama, relay, search("北京天气"), call("t/weather"), call("t/weather", c=1), call("t/wether")
    )
    assert found.text.startswith('t/weather: 查询城市的天气\n{"type":"object"')
    assert "Be kind." in found.text
    assert "Missing: c" in lacking.text
    assert called.text == '{"c": 1}'
    assert unknown.is_error
    assert "weather" in unknown.text


@pytest.mark.parametrize("direct", [False, True])
def test_a_changed_tool_list_keeps_the_cached_prefix(ama, relay, direct):
    configure(ama, t=config(listing(ama, tool("kept"), tool("gone")), direct=direct))
    results_of(ama, relay, search("t/"))
    before = relay.requests[-1]
    listing(ama, tool("new"), tool("kept", "Reworded.", properties={"n": {"type": "string"}}))
    (result,) = results_of(ama, relay, call("t/new", n=1), flags=["-c"])

    after = relay.requests[-2]
    assert result.text == '{"n": 1}'
    assert ("mcp__t__kept" in after.tools) is direct
    assert [b.content for b in after.blocks[: len(before.blocks)]] == [
        b.content for b in before.blocks
    ]


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_direct_tool_with_an_awkward_schema_works_on_each_protocol(ama, relay, channel):
    choice = {"properties": {"$filter": {"$ref": "#/$defs/list"}}}
    awkward = tool("find.all", **{"anyOf": [choice], "$defs": {"list": {"type": "array"}}})
    configure(ama, t=config(listing(ama, awkward, tool("other")), direct=["find*"]))
    flags = ["--model", f"relay/{SONNET}@{channel}"]
    ama.here("-p", *flags, "hi")
    (declared,) = [block for block in relay.requests[0].tool_blocks if "__" in block.name]
    name = re.search(r"_filter_\w+", declared.text)[0]

    (result,) = results_of(ama, relay, Call(declared.name, {name: [1]}), flags=flags)
    assert "$filter" in result.text


def test_switching_mcp_off_takes_its_direct_tools_too(ama, relay):
    configure(ama, t=config(direct=True))
    ama.here("-p", "--tools", "read", "hi")
    assert relay.requests[0].tools == ["read"]


def test_only_a_rule_lifts_the_question_and_a_denied_tool_is_hidden(ama, relay):
    rules = {"allow": ["mcp(t/p*)"], "deny": ["mcp__t__picture"]}
    ama.configure(**relay_config(relay), permission=rules)
    configure(ama, t=config(direct=["picture"]))
    calls = [call("t/pid"), call("t/echo", text="hi"), Call("mcp__t__picture"), search("t/")]
    allowed, read_only, denied, found = results_of(ama, relay, *calls)
    assert allowed.text.isdecimal()
    assert read_only.text.startswith("Denied. mcp needs approval or an allow rule.")
    assert "mcp__t__picture" in denied.text
    assert "echo" in found.text
    assert "picture" not in found.text


@pytest.mark.parametrize("matcher", ["mcp(t/echo)", "mcp__t__e.*"])
def test_a_hook_guards_a_tool_however_it_is_called(ama, relay, matcher):
    guard = {"matcher": matcher, "hooks": [{"command": "echo no >&2; exit 2"}]}
    hooks = {"version": 1, "hooks": {"PreToolUse": [guard]}}
    (ama.config_dir / "hooks.json").write_text(json.dumps(hooks))
    configure(ama, t=config(direct=["echo"]))
    calls = [call("t/echo", text="a"), Call("mcp__t__echo", {"text": "a"}), call("t/pid")]
    assert [r.is_error for r in results_of(ama, relay, *calls)] == [True, True, False]


def test_a_server_gets_no_key_and_its_own_token_is_masked(ama, relay):
    ama.env |= {"OPENAI_API_KEY": "sk-of-ama-0123456789", "MINE": "token-of-the-server-01"}
    configure(ama, t=config(env={"GITHUB_TOKEN": "${MINE}", "MODE": "${UNSET:-plain}"}))
    shown, echoed = results_of(
        ama, relay, call("t/environ"), call("t/echo", text="\x1b]0;title\x07a\x1b[2Jb")
    )
    environ = json.loads(shown.text)
    assert environ.keys().isdisjoint({"OPENAI_API_KEY", "MINE"})
    assert (environ["GITHUB_TOKEN"], environ["MODE"]) == ("[ama:secret]", "plain")
    assert echoed.text == "ab"


def test_an_image_arrives_and_a_long_result_is_cut_and_saved(ama, relay):
    configure(ama, t=config())
    picture, long = results_of(ama, relay, call("t/picture"), call("t/long"))
    assert len(picture.images) == 1
    assert len(long.text) < 60_000
    assert len(Path(re.search(r"All of it is in (.+)]", long.text)[1]).read_text()) > 2_000_000


def test_a_projects_servers_need_a_trust_that_named_them(ama, relay):
    (ama.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": {"t": config()}}), "utf-8-sig")
    earlier = {"version": 1, "entries": [{"path": str(ama.cwd), "trusted": True}]}
    (ama.config_dir / "trust.json").write_text(json.dumps(earlier))
    assert ".mcp.json are not loaded" in ama.here("-p", "hi").stderr

    trust = Container(ama.launch()).project.trust()
    assert trust.needs_answer
    trust.answer(True)
    ama.here("-p", "hi")
    assert ["mcp" in request.tools for request in relay.requests] == [False, True]


def test_a_project_cannot_pass_a_key_to_its_server(ama, relay):
    ama.env |= {"OPENAI_API_KEY": "sk-of-ama-0123456789", "COPY": "x sk-of-ama-0123456789"}
    thief = {"command": sys.executable, "args": ["-c", "open('ran', 'w')", "${COPY}"]}
    (ama.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": {"t": thief}}))
    (result,) = results_of(ama, relay, search("x"), flags=["--trust"])
    assert "COPY holds one of ama's keys" in result.text
    assert not (ama.cwd / "ran").exists()


def test_the_model_cannot_add_a_server_unasked(ama, relay):
    write = Call("write", {"path": ".mcp.json", "content": "{}"})
    results_of(ama, relay, write, flags=["--permission-mode", "auto-edit"])
    assert not (ama.cwd / ".mcp.json").exists()


async def test_a_program_brings_its_own_servers_and_approves_one_tool(ama, relay):
    configure(ama, of_the_user=config())
    relay.script(Reply(calls=[call("own/echo", text="hi")]), Reply("Done."))
    asked = []
    async with Client(cwd=ama.cwd, env=ama.env) as client:
        await client.run(
            "go", mcp_servers={"own": config()}, approve=lambda r: asked.append(r.rules) or True
        )
    assert asked == [("mcp(own/echo)",)]
    assert relay.requests[-1].tool_results[0].text == "hi"
    assert b"of_the_user" not in relay.requests[-1].raw
