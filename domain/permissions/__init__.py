"""Which tool calls may run."""
