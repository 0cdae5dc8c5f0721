"""The agent's loop: a prompt, each turn, its tool calls, and failover."""
