"""The words for an MCP server's state, which the command line and the terminal share."""

from ama.domain.mcp.server import McpServerState
from ama.domain.phrase import phrase, translatable

_STATUS = translatable(
    {
        "idle": "not started yet",
        "starting": "starting",
        "ready": "ready, tools: {count}",
        "failed": "failed",
        "needs_login": "needs a login",
    }
)


def status_text(state: McpServerState) -> str:
    return phrase(_STATUS[state.status], count=state.tool_count or 0)
