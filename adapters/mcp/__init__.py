"""The MCP client: its files, transports and logins."""
