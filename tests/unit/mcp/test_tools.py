"""Searching for MCP tools, declaring them, and the rules that name them."""

import json
import re

import pytest

from ama.domain.mcp.declaration import declared
from ama.domain.mcp.search import ranked, search_result
from ama.domain.mcp.server import McpTool
from ama.domain.permissions.action import Action
from ama.domain.permissions.policy import Policy

TOOLS = [
    McpTool("git", "git_log", "Show the commits of a repository.", {}),
    McpTool("hub", "listIssues", "List the issues of a repository.", {}),
    McpTool("hub", "create_issue", "Open one in a repository.", {}),
    McpTool("map", "route", "规划两地之间的驾车路线", {}),
    McpTool("map", "weather", "查询城市的天气", {}),
]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("create issues", "create_issue"),
        ("LIST issue", "listIssues"),
        ("commit in repositories", "git_log"),
        ("hub/create_issue", "create_issue"),
        ("明天的天气怎么样", "weather"),
        ("驾车", "route"),
    ],
)
def test_the_best_match_comes_first(query, best):
    assert ranked(query, TOOLS)[0].name == best


def test_without_a_match_the_model_gets_the_names():
    assert "hub/: listIssues, create_issue" in search_result("提交", TOOLS)


def test_a_schema_is_shown_with_only_the_definitions_that_it_uses():
    definitions = {"a": {"$ref": "#/$defs/b"}, "b": {"type": "string"}, "unused": {}}
    schema = {"properties": {"x": {"$ref": "#/$defs/a"}}, "$defs": definitions}
    shown = json.loads(search_result("t", [McpTool("s", "t", "", schema)]).split("\n")[1])
    assert list(shown["$defs"]) == ["a", "b"]


def test_declared_names_are_safe_and_distinct():
    pairs = [("a", "b.c"), ("a", "b c"), ("a__b", "c"), ("a", "b__c"), ("地图", "x" * 99)]
    names = {declared(McpTool(*pair, "", {})).name for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)


def test_references_that_loop_or_multiply_stay_small():
    def wide(target):
        return {"properties": {f"p{n}": {"$ref": target} for n in range(10)}}

    levels = {str(n): wide(f"#/$defs/{n + 1}") for n in range(10)}
    for schema in (wide("#"), {"$ref": "#/$defs/0", "$defs": levels}):
        text = json.dumps(declared(McpTool("s", "t", "", schema)).parameters)
        assert "p9" in text
        assert "$" not in text
        assert len(text) < 50_000


@pytest.mark.parametrize(
    ("rule", "fits"),
    [
        *((rule, True) for rule in ("mcp", "mcp(hub)", "mcp(hub/*)", "mcp(*/get_*)", "mcp__hub")),
        *((rule, False) for rule in ("mcp(hu)", "mcp(hub/get)", "mcp__git__get_x", "read(**)")),
    ],
)
def test_a_rule_names_a_server_or_its_tools(rule, fits):
    action = Action("mcp", "execute", mcp_tool="hub/get_x")
    assert (Policy("auto", "/p", allow=(rule,)).judge(action).decision == "allow") is fits
    assert (Policy("full-auto", "/p", deny=(rule,)).judge(action).decision == "deny") is fits
