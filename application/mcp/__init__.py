"""Using and managing MCP servers."""
