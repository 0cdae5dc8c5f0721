"""The words for an MCP server's state, which the command line and the terminal share."""

from ama.domain.mcp.server import McpServerState

_STATUS = {
    "idle": "not started yet",
    "starting": "starting",
    "ready": "ready, tools: {count}",
    "failed": "failed",
    "needs_login": "needs a login",
}


def status_text(state: McpServerState) -> str:
    return _STATUS[state.status].format(count=state.tool_count or 0)
