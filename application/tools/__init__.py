"""What stands between a tool call and its effect: toolbox, permissions, hooks and sub-tasks."""
