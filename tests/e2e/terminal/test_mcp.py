"""MCP in the terminal: trusting a project's servers, and approving a call."""

import json

from tests.support.mcp_runs import call
from tests.support.mcp_server import config
from tests.support.relay import Reply


def test_a_projects_server_is_trusted_and_its_call_shown_before_it_runs(ama, relay, start):
    (ama.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": {"t": config()}}))
    relay.script(Reply(calls=[call("t/echo", text="hello")]), Reply("It answered."))
    terminal = start("go", ready="Trust this project?")
    terminal.see(".mcp.json")
    terminal.answer("Trust this project?", "y")
    terminal.see('"text": "hello"', "mcp(t/echo)")
    terminal.answer("Allow mcp", "y")
    terminal.see("It answered.")
    terminal.send("/mcp", "ready, tools: 11")
    terminal.send("/mcp remove t", "Removed t")
    assert json.loads((ama.cwd / ".mcp.json").read_text()) == {"mcpServers": {}}
