"""MCP servers and their tools: the values, the search, and safe names and schemas."""
